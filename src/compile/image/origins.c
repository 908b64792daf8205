#include "compile/image/origins.h"

enum { MOST_ROUNDS = 32 };

#define SHARED_ADDRESS "%hr_at"

const char *const hri_space_names[] = {"", "global", "shared", "local", "const", "param"};

hri_space hri_space_of(const hri_statement *statement) {
    const char *found = hri_find_modifier(statement, "global shared local const param");
    for (hri_space space = HRI_GLOBAL; found && space <= HRI_PARAM; space++)
        if (found[1] == hri_space_names[space][0]) return space;
    return HRI_GENERIC;
}

static uintptr_t *find(const hri_map *map, ptx_name name) {
    return name.size ? hri_map_find(map, name.text, (size_t)name.size) : NULL;
}

static hr_status declare(hri_origins *self, hri_map *map, hri_origin origin) {
    origin.holder = origin.name;
    origin.bit = -1;
    HRI_TRY(HRI_PUSH(&self->declared, origin));
    return hri_map_set(map, origin.name.text, (size_t)origin.name.size, self->declared.count - 1);
}

static hri_origin origin_of(const hri_item *variable, hri_space space) {
    return (hri_origin){{variable->name.text, (int)variable->name.length},
                        .space = space,
                        .size = variable->size,
                        .alignment = variable->alignment};
}

hr_status hri_origins_declare(hri_origins *self, const hri_item *variable) {
    const hri_space space = variable->kind == HRI_ITEM_SHARED     ? HRI_SHARED
                            : variable->kind == HRI_ITEM_CONSTANT ? HRI_CONST
                                                                  : HRI_GLOBAL;
    if (variable->kind <= HRI_ITEM_FUNCTION || (!variable->size && space != HRI_SHARED))
        return HR_OK;
    self->declared.count = self->module_count;
    HRI_TRY(declare(self, &self->outer, origin_of(variable, space)));
    self->module_count++;
    return HR_OK;
}

/* From the token after `.reg`. */
static hr_status declare_registers(hri_origins *self, ptx_lexer *lexer) {
    uintptr_t bits = 0;
    while (lexer->token.kind != ';' && lexer->token.kind != TOKEN_END) {
        const ptx_token token = hri_ptx_advance(lexer);
        if (token.kind == TOKEN_DOTTED)
            bits = strtoul(token.name.text + strcspn(token.name.text, "123456789 \t"), NULL, 10) *
                   (memchr(token.name.text, 'x', (size_t)token.name.size) ? 2 : 1);
        if (token.kind == TOKEN_WORD)
            HRI_TRY(hri_map_set(&self->widths, token.name.text, (size_t)token.name.size, bits));
    }
    return HR_OK;
}

/* A directive's dot follows no word, as a modifier's does. */
static hr_status read_declarations(hri_origins *self, const hri_item *kernel) {
    const char *start = kernel->name.text;
    ptx_lexer lexer = {start, start, .end = kernel->end};
    size_t parameters = 0;
    for (hri_ptx_advance(&lexer); lexer.token.kind != TOKEN_END;) {
        const ptx_token token = hri_ptx_advance(&lexer);
        if (token.kind != TOKEN_DOTTED || !strchr(" \t\n{};(,", token.name.text[-2])) continue;
        const int which = hri_ptx_word_index(token.name, "reg shared local param");
        if (which == 0) HRI_TRY(declare_registers(self, &lexer));
        if (which <= 0 || (which == 3) != (token.name.text < kernel->body)) continue;
        hri_item variable = {0};
        hri_lexer rest = hri_lex(token.name.text + token.name.size);
        hri_item_read_variable(&rest, &variable);
        hri_origin origin = origin_of(&variable, which == 3 ? HRI_PARAM : HRI_GLOBAL + which);
        origin.parameter = which == 3 ? parameters++ : 0;
        if (origin.name.size) HRI_TRY(declare(self, &self->inner, origin));
    }
    return HR_OK;
}

unsigned hri_width_of(const hri_origins *self, ptx_name name) {
    for (;; name.size--) {
        const uintptr_t *bits = find(&self->widths, name);
        if (bits || !name.size || !hri_is_digit(name.text[name.size - 1]))
            return bits ? (unsigned)*bits : 0;
    }
}

static hri_origin *declared_as(const hri_origins *self, ptx_name name) {
    const uintptr_t *index = find(&self->inner, name);
    if (!index) index = find(&self->outer, name);
    return index ? &self->declared.items[*index] : NULL;
}

static hri_pointing use(hri_origins *self, hri_origin *origin) {
    if (origin->bit < 0 && self->used_count < HRI_MAX_ORIGINS) {
        origin->bit = self->used_count++;
        self->used[origin->bit] = (size_t)(origin - self->declared.items);
    }
    const bool is_past_limit = origin->bit < 0;
    return (hri_pointing){UINT64_C(1) << (is_past_limit ? HRI_MAX_ORIGINS : origin->bit),
                          is_past_limit, false};
}

static const hri_pointing nothing = {.is_foreign = true};

static const hri_parameter *parameter_of(const hri_origins *self, const hri_origin *origin) {
    if (origin->parameter >= self->signature->count) return NULL;
    const hri_parameter *parameter = &self->signature->parameters[origin->parameter];
    return parameter->kind == HRI_PARAMETER_POINTER || parameter->kind == HRI_PARAMETER_SPAN
               ? parameter
               : NULL;
}

hri_pointing hri_pointing_of(hri_origins *self, ptx_name name) {
    hri_origin *origin = declared_as(self, name);
    if (origin && origin->space != HRI_PARAM) return use(self, origin);
    /* Through a parameter's own address, its pointer may be read in any way. */
    if (origin)
        return parameter_of(self, origin) ? (hri_pointing){use(self, origin).origins, true, false}
                                          : nothing;
    const uintptr_t *index = find(&self->by_register, name);
    return index ? self->registers.items[*index] : nothing;
}

static hri_pointing join(hri_pointing a, hri_pointing b) {
    return (hri_pointing){a.origins | b.origins, a.is_lost | b.is_lost,
                          a.is_foreign | b.is_foreign};
}

static hri_pointing lose(hri_pointing pointing) {
    return pointing.origins ? (hri_pointing){pointing.origins, true, false} : nothing;
}

/* A null pointer may stand beside any other. */
static hri_pointing operand_of(hri_origins *self, const hri_ptx_operand *operand) {
    if (!operand->name.size) return operand->number ? nothing : (hri_pointing){0};
    if (!operand->shape) return hri_pointing_of(self, operand->name);
    hri_pointing all = {0};
    for (ptx_name name = {0}; hri_next_name(operand, &name);)
        all = join(all, hri_pointing_of(self, name));
    return lose(all);
}

static hri_pointing load_parameter(hri_origins *self, const hri_statement *statement,
                                   const hri_ptx_operand *address, unsigned index) {
    hri_origin *origin = declared_as(self, address->name);
    if (!origin) return lose(hri_pointing_of(self, address->name));
    const hri_parameter *parameter = origin->space == HRI_PARAM ? parameter_of(self, origin) : NULL;
    if (!parameter) return nothing;
    const int64_t size = hri_element_size(statement);
    const int64_t from =
        address->number + index * size - (parameter->span ? parameter->span->pointer_offset : 0);
    if (from + size <= 0 || from >= 8) return nothing;
    return !from && size == 8 ? use(self, origin) : lose(use(self, origin));
}

static bool are_all_shared(const hri_origins *self, uint64_t origins) {
    for (; origins; origins &= origins - 1) {
        const int bit = __builtin_ctzll(origins);
        if (bit == HRI_MAX_ORIGINS || hri_origin_at(self, bit)->space != HRI_SHARED) return false;
    }
    return true;
}

static bool has_address(const hri_ptx_operand *operands, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (operands[i].shape == '[') return true;
    return false;
}

hri_pointing hri_result_of(hri_origins *self, const hri_statement *statement,
                           const hri_ptx_operand *operands, size_t count, unsigned index,
                           size_t *from) {
    *from = 0;
    if (has_address(operands, count))
        return count > 1 && ptx_is(statement->opcode, "ld") && hri_space_of(statement) == HRI_PARAM
                   ? load_parameter(self, statement, &operands[1], index)
                   : nothing;
    if (hri_is_opcode(statement, "setp set isspacep")) return nothing;
    hri_pointing sources[HRI_MAX_OPERANDS] = {0}, all = {0};
    size_t pointers = 0, last = 1;
    for (size_t i = 1; i < count; i++) {
        sources[i] = operand_of(self, &operands[i]);
        all = join(all, sources[i]);
        if (sources[i].origins) pointers++, last = i;
    }
    if (ptx_is(statement->opcode, "selp")) {
        *from = 1;
        return join(sources[1], sources[2]);
    }
    if (!pointers) return ptx_is(statement->opcode, "mov") && !all.is_foreign ? all : nothing;

    /* A pointer's low bits are an index, and so is the distance between two of one array. */
    const bool has_number = count == 3 && !operands[2].name.size;
    if (hri_is_opcode(statement, "and rem") && has_number && (uint64_t)operands[2].number < 4096)
        return nothing;
    if (ptx_is(statement->opcode, "sub") && sources[1].origins == sources[2].origins &&
        __builtin_popcountll(all.origins) == 1 && !(all.origins >> HRI_MAX_ORIGINS))
        return nothing;
    const bool keeps =
        hri_is_opcode(statement, "mov cvta add or xor") ||
        (ptx_is(statement->opcode, "sub") && last == 1) ||
        (ptx_is(statement->opcode, "mad") && last == 3) ||
        (ptx_is(statement->opcode, "and") && has_number && (int32_t)operands[2].number < 0) ||
        (ptx_is(statement->opcode, "cvt") && are_all_shared(self, all.origins));
    if (!keeps || pointers > 1 || operands[0].shape) return lose(all);
    *from = last;
    return sources[last];
}

static hr_status add_to(hri_origins *self, ptx_name name, hri_pointing added) {
    const uintptr_t *index = find(&self->by_register, name);
    added.is_foreign &= self->minds_foreign;
    if (!index) {
        if (!added.origins) return HR_OK;
        self->has_changed = true;
        HRI_TRY(HRI_PUSH(&self->registers, added));
        return hri_map_set(&self->by_register, name.text, (size_t)name.size,
                           self->registers.count - 1);
    }
    hri_pointing *old = &self->registers.items[*index];
    added = join(added, *old);
    self->has_changed |= added.origins != old->origins || added.is_lost != old->is_lost ||
                         added.is_foreign != old->is_foreign;
    *old = added;
    return HR_OK;
}

/* Two kinds of register are second names: one that clang moves a parameter's address to, and one
 * that holds the address of a variable which this code shares. */
static hr_status note_alias(hri_origins *self, const hri_ptx_operand *operands, bool *is_alias) {
    const ptx_name name = operands[0].name;
    hri_origin *origin = declared_as(self, operands[1].name);
    const bool is_shared = hri_starts_with(name.text, SHARED_ADDRESS);
    *is_alias = origin && !operands[1].shape && !operands[1].number &&
                (is_shared || origin->space == HRI_PARAM);
    if (!*is_alias) return HR_OK;
    const uintptr_t index = (uintptr_t)(origin - self->declared.items);
    if (is_shared) origin->holder = name;
    if (!find(&self->inner, name))
        return hri_map_set(&self->inner, name.text, (size_t)name.size, index);
    /* A register that is given two parameters' addresses is a name of neither. */
    *is_alias = *find(&self->inner, name) == index;
    self->is_confused |= !*is_alias;
    return HR_OK;
}

static hr_status run_round(hri_origins *self, const hri_item *kernel) {
    hri_statement each = hri_statements_of(kernel);
    while (hri_statement_next(&each)) {
        hri_ptx_operand operands[HRI_MAX_OPERANDS];
        const size_t count = each.opcode.size ? hri_read_operands(&each, operands) : 0;
        bool is_alias = false;
        if (count < 2 || !operands[0].name.size || operands[0].shape == '[' ||
            ptx_is(each.opcode, "call"))
            continue;
        if (ptx_is(each.opcode, "mov")) HRI_TRY(note_alias(self, operands, &is_alias));
        const hri_origin *renamed = is_alias ? NULL : declared_as(self, operands[0].name);
        self->is_confused |= renamed && renamed->space == HRI_PARAM;
        unsigned index = 0;
        for (ptx_name name = {0}; !is_alias && hri_next_name(&operands[0], &name); index++)
            HRI_TRY(add_to(self, name,
                           hri_result_of(self, &each, operands, count, index, &(size_t){0})));
    }
    self->is_confused |= each.lexer.status != HR_OK;
    return HR_OK;
}

static void forget_kernel(hri_origins *self) {
    for (size_t i = 0; i < self->module_count; i++) {
        self->declared.items[i].bit = -1;
        self->declared.items[i].holder = self->declared.items[i].name;
    }
    self->declared.count = self->module_count;
    self->registers.count = 0;
    self->used_count = 0;
    self->is_confused = false;
    hri_map *const maps[] = {&self->inner, &self->by_register, &self->widths};
    for (size_t i = 0; i < HRI_COUNT(maps); i++) {
        hri_map_free(maps[i]);
        *maps[i] = (hri_map){0};
    }
}

/* What is foreign can be told only once it is known which registers hold pointers. */
hr_status hri_origins_find(hri_origins *self, const hri_item *kernel,
                           const hri_signature *signature) {
    forget_kernel(self);
    self->signature = signature;
    HRI_TRY(read_declarations(self, kernel));
    for (int stage = 0; stage < 2; stage++) {
        self->minds_foreign = stage;
        self->has_changed = true;
        for (int round = 0; self->has_changed && round < MOST_ROUNDS; round++) {
            self->has_changed = false;
            HRI_TRY(run_round(self, kernel));
        }
        self->is_confused |= self->has_changed;
    }
    return HR_OK;
}

void hri_origins_free(hri_origins *self) {
    forget_kernel(self);
    free(self->declared.items);
    free(self->registers.items);
    hri_map_free(&self->outer);
}
