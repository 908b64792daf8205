/* What a kernel reaches besides its arguments: the module's variables, and memory whose address it
 * loads.
 *
 * Each register gets the set of origins that its value may have, whatever the order of the
 * instructions. A sum with a known pointer has that pointer's origins alone, so a loaded index is
 * no loaded address. Every doubt counts as a reach. */
#include "base/map.h"
#include "compile/image/ptx.h"
#include "compile/probe/probe.h"
#include <stdlib.h>

/* Origins. The bits from FIRST_VARIABLE up stand for a function's variables, the last for many. */
enum { POINTER = 1, LOADED = 2, FIRST_VARIABLE = 2, LAST_BIT = 63, MOST_ROUNDS = 32 };

typedef struct use {
    size_t unit;
    uint64_t bit;
    bool is_written, is_plain; /* the second: some access is not volatile */
} use;

/* A function or a variable. */
typedef struct unit {
    hri_item item;
    const hri_signature *signature; /* of a kernel */
    HRI_VECTOR(use) uses;
    bool is_read, follows_addresses, samples;
    const struct unit *seen_from;
    size_t listed_at;
} unit;

typedef struct tracer {
    HRI_VECTOR(unit) units;
    hri_map by_name;

    /* Of the function under way. */
    unit *current;
    hri_map origins;
    uint64_t spilled; /* stored in local or shared memory */
    uint64_t written, plain;
    bool passes_to_code; /* it calls a function of the module */
    bool has_changed;
} tracer;

typedef struct instruction {
    const char *opcode;
    size_t length;
    struct operand {
        hri_lexer first;
        const char *end;
        bool is_address;
    } operands[8];
    size_t count;
} instruction;

static bool is(const instruction *self, const char *names) {
    const hri_lexer word = hri_lex(self->opcode);
    return hri_lex_is_among(&word, names);
}

static bool has(const instruction *self, const char *modifier) {
    return memmem(self->opcode, self->length, modifier, strlen(modifier)) != NULL;
}

/* Reads from the opcode to past the semicolon. The last operand takes any more. */
static void read_instruction(hri_lexer *token, instruction *self) {
    *self = (instruction){token->text, strcspn(token->text, " \t\r\n;"), .count = 0};
    *token = hri_lex(token->text + self->length);
    for (int depth = 0, starts = 1; token->kind != HRI_TOKEN_END && !hri_lex_accept(token, ";");
         hri_lex_next(token)) {
        if (starts && self->count < HRI_COUNT(self->operands))
            self->operands[self->count++] =
                (struct operand){*token, .is_address = token->text[0] == '['};
        self->operands[self->count - 1].end = token->text + token->length;
        depth += (strchr("[{(", token->text[0]) != NULL) - (strchr("]})", token->text[0]) != NULL);
        starts = !depth && token->text[0] == ',';
    }
}

static uint64_t origins_of(const tracer *t, const struct operand *operand) {
    uint64_t origins = 0;
    for (hri_lexer token = operand->first; token.text < operand->end; hri_lex_next(&token)) {
        const uintptr_t *known = token.kind == HRI_TOKEN_WORD
                                     ? hri_map_find(&t->origins, token.text, token.length)
                                     : NULL;
        if (known) origins |= *known;
    }
    return origins;
}

static hr_status add_origins(tracer *t, const struct operand *operand, uint64_t origins) {
    for (hri_lexer token = operand->first; origins && token.text < operand->end;
         hri_lex_next(&token)) {
        if (token.kind != HRI_TOKEN_WORD) continue;
        const uintptr_t *known = hri_map_find(&t->origins, token.text, token.length);
        if (known && (*known | origins) == *known) continue;
        t->has_changed = true;
        HRI_TRY(hri_map_set(&t->origins, token.text, token.length, origins | (known ? *known : 0)));
    }
    return HR_OK;
}

/* A kernel's parameter is called NAME_param_N. */
static uint64_t origins_of_parameter(const tracer *t, const struct operand *operand) {
    hri_lexer name = operand->first;
    hri_lex_next(&name);
    if (hri_lex_is(&name, "%")) return POINTER; /* a word of a struct, by its address */
    const char *number = memrchr(name.text, '_', name.length);
    const hri_signature *signature = t->current->signature;
    const size_t index = number ? strtoul(number + 1, NULL, 10) : SIZE_MAX;
    if (name.length <= t->current->item.name.length ||
        memcmp(name.text, t->current->item.name.text, t->current->item.name.length) != 0)
        return LOADED;                                           /* what a call gave */
    if (!signature || index >= signature->count) return POINTER; /* its caller answers for it */
    return signature->parameters[index].kind == HRI_PARAMETER_SCALAR ? LOADED : POINTER;
}

static hr_status access_memory(tracer *t, const instruction *self) {
    const bool is_load = is(self, "ld ldu"),
               is_private = has(self, ".local") || has(self, ".shared");
    const bool is_wide = has(self, "64") || has(self, ".b128");
    uint64_t values = 0;
    t->current->samples |= is(self, "tex tld4 txq suld sust sured suq");
    for (size_t i = 0; i < self->count; i++) {
        const uint64_t origins = origins_of(t, &self->operands[i]);
        if (!self->operands[i].is_address) {
            if (i) values |= origins;
            continue;
        }
        t->current->follows_addresses |= origins & LOADED && !is_private && !has(self, ".param");
        if (!is_load && !is(self, "prefetch prefetchu")) t->written |= origins;
        if (!has(self, ".volatile")) t->plain |= origins;
    }
    /* An address that is stored, or passed on, may be used for anything. */
    t->written |= values;
    t->plain |= values;
    if (is_private) {
        t->has_changed |= (t->spilled | values) != t->spilled;
        t->spilled |= values;
    } else if (has(self, ".param")) {
        t->current->follows_addresses |= values & LOADED && t->passes_to_code;
    }
    if (self->operands[0].is_address || !is_wide || has(self, ".f64")) return HR_OK;
    const uint64_t loaded = is_private            ? t->spilled | (has(self, ".shared") ? LOADED : 0)
                            : has(self, ".param") ? origins_of_parameter(t, &self->operands[1])
                                                  : LOADED;
    return add_origins(t, &self->operands[0], loaded);
}

static hr_status run(tracer *t, const instruction *self) {
    uint64_t all = 0, pointers = 0;
    for (size_t i = 0; i < self->count; i++)
        if (self->operands[i].is_address) return access_memory(t, self);
    if (!self->count || !is(self, "mov cvta add sub mad and or xor selp min max cvt")) return HR_OK;
    for (size_t i = is(self, "mad") ? 3 : 1; i < self->count; i++) {
        const uint64_t origins = origins_of(t, &self->operands[i]);
        all |= origins;
        if (origins && !(origins & LOADED)) pointers |= origins;
    }
    /* The difference of two pointers is an index. */
    if (is(self, "sub") && self->count == 3 && origins_of(t, &self->operands[2]) & POINTER)
        return HR_OK;
    return add_origins(t, &self->operands[0], pointers && is(self, "add sub") ? pointers : all);
}

static hr_status run_round(tracer *t) {
    const hri_item *item = &t->current->item;
    for (hri_lexer token = hri_lex(item->body);
         token.text < item->end && token.kind != HRI_TOKEN_END;) {
        hri_lexer next = token;
        hri_lex_next(&next);
        instruction each;
        if (hri_starts_with(token.text, ".loc") && !hri_starts_with(token.text, ".local")) {
            token = hri_lex(strchrnul(token.text, '\n'));
        } else if (token.text[0] == '@') {
            token = hri_lex(token.text + strcspn(token.text, " \t\n"));
        } else if (strchr("{}:;", token.text[0]) || hri_lex_is(&next, ":")) {
            token = next;
        } else {
            read_instruction(&token, &each);
            if (each.opcode[0] != '.') HRI_TRY(run(t, &each));
        }
    }
    return HR_OK;
}

static hr_status list_uses(tracer *t, unit *self) {
    unsigned bit = FIRST_VARIABLE;
    for (hri_lexer name = hri_lex(self->item.body); hri_item_next_name(&self->item, &name);) {
        const uintptr_t *index = hri_map_find(&t->by_name, name.text, name.length);
        if (!index || hri_map_find(&t->origins, name.text, name.length)) continue;
        const hri_item *used = &t->units.items[*index].item;
        const use added = {*index,
                           used->kind == HRI_ITEM_GLOBAL || used->kind == HRI_ITEM_CONSTANT
                               ? (uint64_t)1 << bit
                               : 0,
                           true, true};
        bit += added.bit && bit < LAST_BIT;
        t->passes_to_code |= used->kind == HRI_ITEM_FUNCTION && used->body;
        HRI_TRY(HRI_PUSH(&self->uses, added));
        HRI_TRY(hri_map_set(&t->origins, name.text, name.length, POINTER | added.bit));
    }
    return HR_OK;
}

static hr_status read_unit(tracer *t, unit *self) {
    if (self->is_read || !self->item.body) return HR_OK;
    self->is_read = true;
    hri_map_free(&t->origins);
    t->origins = (hri_map){0};
    t->current = self;
    t->spilled = t->written = t->plain = 0;
    t->passes_to_code = false;
    HRI_TRY(list_uses(t, self));
    if (self->item.kind > HRI_ITEM_FUNCTION) return HR_OK;
    t->has_changed = true;
    for (int round = 0; t->has_changed && round < MOST_ROUNDS; round++) {
        t->has_changed = false;
        HRI_TRY(run_round(t));
    }
    self->follows_addresses |= t->has_changed;
    for (size_t i = 0; i < self->uses.count && !t->has_changed; i++) {
        use *each = &self->uses.items[i];
        each->is_written = t->written & each->bit;
        each->is_plain = t->plain & each->bit;
    }
    return HR_OK;
}

/* The functions that a device supplies touch no variable, and only memory that they are given. */
static bool is_known(const hri_item *item) {
    return item->body || !item->is_extern || item->kind == HRI_ITEM_SHARED ||
           (item->kind == HRI_ITEM_FUNCTION &&
            (hri_lex_is_among(&item->name, "vprintf malloc free") ||
             hri_starts_with(item->name.text, "__") ||
             hri_starts_with(item->name.text, "cudaGraphSet")));
}

static hr_status note_variable(unit *variable, const use *how, bool is_new,
                               hri_signature *signature) {
    if (is_new) {
        variable->listed_at = signature->variables.count;
        HRI_TRY(HRI_RESERVE(&signature->variables, variable->listed_at + 1));
        char *name = hri_copy_bytes(variable->item.name.text, variable->item.name.length);
        if (!name) return HR_ERROR_OUT_OF_MEMORY;
        signature->variables.items[signature->variables.count++] = (hri_reached){name, false, true};
    }
    hri_reached *reached = &signature->variables.items[variable->listed_at];
    reached->is_written |= how->is_written && variable->item.kind == HRI_ITEM_GLOBAL;
    reached->is_volatile &= !how->is_plain;
    return HR_OK;
}

/* The compilers' own tables and strings never change. */
static bool is_users_variable(const hri_item *item) {
    return (item->kind == HRI_ITEM_GLOBAL || item->kind == HRI_ITEM_CONSTANT) &&
           !memmem(item->name.text, item->name.length, "$str", 4) &&
           !hri_starts_with(item->name.text, "__cudart") &&
           !hri_starts_with(item->name.text, "__unnamed") &&
           !hri_starts_with(item->name.text, "__PRETTY") &&
           !hri_starts_with(item->name.text, "_ZTV");
}

static hr_status trace(tracer *t, unit *kernel, hri_signature *signature) {
    HRI_VECTOR(unit *) waiting = {0};
    if (!kernel) return HR_OK;
    kernel->signature = signature;
    kernel->seen_from = kernel;
    signature->is_traced = true;
    hr_status status = HRI_PUSH(&waiting, kernel);
    while (waiting.count && status == HR_OK) {
        unit *self = waiting.items[--waiting.count];
        status = read_unit(t, self);
        signature->is_traced &= is_known(&self->item);
        signature->may_assert |= hri_lex_is(&self->item.name, "__assertfail");
        signature->may_sample |= self->samples;
        signature->follows_addresses |= self->follows_addresses;
        for (size_t i = 0; i < self->uses.count && status == HR_OK; i++) {
            unit *used = &t->units.items[self->uses.items[i].unit];
            const bool is_new = used->seen_from != kernel;
            used->seen_from = kernel;
            if (is_users_variable(&used->item))
                status = note_variable(used, &self->uses.items[i], is_new, signature);
            if (is_new && status == HR_OK) status = HRI_PUSH(&waiting, used);
        }
    }
    free((void *)waiting.items);
    return status;
}

static hr_status trace_all(tracer *t, const char *ptx, const hri_symbol_list *symbols) {
    for (hri_item item = {.token = hri_lex(ptx)}; hri_item_next(&item);) {
        if (!item.body && hri_map_find(&t->by_name, item.name.text, item.name.length)) continue;
        HRI_TRY(hri_map_set(&t->by_name, item.name.text, item.name.length, t->units.count));
        HRI_TRY(HRI_PUSH(&t->units, (unit){.item = item}));
    }
    for (size_t i = 0; i < symbols->count; i++) {
        const hri_symbol *symbol = &symbols->items[i];
        const uintptr_t *index =
            hri_map_find(&t->by_name, symbol->lowered_name, strlen(symbol->lowered_name));
        if (!index || !symbol->is_kernel || !symbol->signature || symbol->signature->is_traced)
            continue;
        for (size_t j = 0; j < t->units.count && t->units.items[*index].signature; j++)
            t->units.items[j].seen_from = NULL; /* the kernel has a second name */
        HRI_TRY(trace(t, &t->units.items[*index], symbol->signature));
    }
    return HR_OK;
}

hr_status hri_trace_kernels(const char *ptx, const hri_symbol_list *symbols) {
    tracer t = {0};
    const hr_status status = trace_all(&t, ptx, symbols);
    for (size_t i = 0; i < t.units.count; i++)
        free(t.units.items[i].uses.items);
    free(t.units.items);
    hri_map_free(&t.by_name);
    hri_map_free(&t.origins);
    return status;
}
