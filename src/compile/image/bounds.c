/* The accesses of a basic block that share a base register are one site, which has one test. Each
 * is made to depend on its site's predicate, so the block keeps its shape and its loads still
 * overlap. One branch at the block's end leads to the report. */
#include "compile/image/bounds.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { MOST_OPEN_SITES = 16, LOOKAHEAD = 256, LARGEST_OFFSET = 1 << 24, MOST_CHOICES = 16 };

typedef struct access {
    ptx_name base;
    int64_t offset;
    unsigned size, verb;
    hri_space space;
} access;

typedef struct site {
    access first;
    const char *last; /* the start of its last statement */
    size_t number, place_in_legend;
    bool is_redirected; /* its loads need no guard, as %hr_baseN is always sound */
} site;

typedef struct pass {
    hri_rewriter rewriter;
    hri_origins origins;
    hri_legend legend;

    /* Of the kernel under way. */
    const hri_item *kernel;
    size_t names[HRI_MAX_ORIGINS]; /* each origin's place in the legend, which is also its number */
    site open[MOST_OPEN_SITES];
    size_t open_count, site_count;
    bool has_gap, checks_indexes;
} pass;

static HRI_PRINTF(2) void emit(pass *p, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    hri_text_format_list(&p->rewriter.out, format, arguments);
    va_end(arguments);
    hri_text_add(&p->rewriter.out, "\n");
}

static void note_gap(pass *p, const hri_statement *statement) {
    if (p->has_gap) return;
    p->has_gap = true;
    hri_text_format(&p->legend.text, "!%.*s", (int)p->kernel->name.length, p->kernel->name.text);
    hri_legend_add_place(&p->legend, statement);
}

/* Gives the accesses that can be checked. `is_whole` says whether the statement has no others. */
static size_t accesses_of(const hri_statement *statement, const hri_ptx_operand *operands,
                          size_t count, access found[2], bool *is_whole) {
    const int verb = hri_ptx_word_index(statement->opcode, "ld st atom red ldu");
    size_t at = 0;
    while (at < count && operands[at].shape != '[')
        at++;
    *is_whole = true;
    if (at == count || hri_space_of(statement) == HRI_PARAM ||
        hri_is_opcode(statement, "prefetch prefetchu mbarrier fence tex tld4 txq") ||
        hri_find_modifier(statement, "mbarrier"))
        return 0;
    found[0] = (access){operands[at].name, operands[at].number, .space = hri_space_of(statement)};
    if (verb >= 0 && !hri_find_modifier(statement, "async bulk")) {
        found[0].size = hri_element_size(statement) * hri_element_count(statement);
        found[0].verb = verb == 4 ? HRI_VERB_READ : verb < 2 ? (unsigned)verb : HRI_VERB_UPDATE;
        return *is_whole = found[0].size;
    }
    if (!ptx_is(statement->opcode, "cp") || hri_find_modifier(statement, "bulk") || count < 3)
        return *is_whole = false;
    found[0].size = (unsigned)operands[2].number;
    found[0].verb = HRI_VERB_WRITE;
    found[1] =
        (access){operands[1].name, operands[1].number, found[0].size, HRI_VERB_READ, HRI_GLOBAL};
    /* A copy that is told to read fewer bytes may be given any address. */
    *is_whole = count == 3 || (!operands[3].name.size && operands[3].number == found[0].size);
    return 1 + *is_whole;
}

static bool is_alike(const access *a, const access *b) {
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): a statement has two accesses at most
    return ptx_same(a->base, b->base) && a->space == b->space && a->size == b->size &&
           (a->offset - b->offset) % a->size == 0 && llabs(a->offset - b->offset) < LARGEST_OFFSET;
}

/* The parameters of a call are written just before it, and nothing may come between. */
static bool ends_block(const hri_statement *statement) {
    return statement->label.size || hri_is_opcode(statement, "bra brx ret exit trap call") ||
           (ptx_is(statement->opcode, "st") && hri_space_of(statement) == HRI_PARAM);
}

static bool assigns(const hri_ptx_operand *operands, size_t count, ptx_name name) {
    for (ptx_name each = {0};
         count && operands[0].shape != '[' && hri_next_name(&operands[0], &each);)
        if (ptx_same(each, name)) return true;
    return false;
}

/* Visits the accesses of a site: once for their range, and once, with `lists`, for the legend. */
static void gather(pass *p, hri_statement each, site *own, int64_t range[2], bool lists) {
    const bool is_alone = each.guard.size;
    for (int seen = 0; seen < LOOKAHEAD && !ends_block(&each); seen++) {
        hri_ptx_operand operands[HRI_MAX_OPERANDS];
        access found[2];
        const size_t count = hri_read_operands(&each, operands);
        const size_t made = accesses_of(&each, operands, count, found, &(bool){false});
        for (size_t i = 0; i < made && (!seen || !each.guard.size); i++) {
            if (!is_alike(&own->first, &found[i])) continue;
            own->last = each.start;
            if (found[i].offset < range[0]) range[0] = found[i].offset;
            if (found[i].offset > range[1]) range[1] = found[i].offset;
            if (!lists) continue;
            hri_text_format(&p->legend.text, "%" PRId64 " %u %u", found[i].offset, found[i].size,
                            found[i].verb);
            hri_legend_add_place(&p->legend, &each);
        }
        if (is_alone || assigns(operands, count, own->first.base) || !hri_statement_next(&each))
            break;
    }
}

static bool can_reach(const hri_origin *origin, hri_space space) {
    return space == HRI_GENERIC ||
           space == (origin->space == HRI_PARAM ? HRI_GLOBAL : origin->space);
}

static const char *const kept[] = {"address", "from", "to"};

static int bits_of(const site *own) {
    return own->first.space <= HRI_GLOBAL ? 64 : 32;
}

/* Puts an origin's bounds in %hr_low and %hr_high, which have `bits` bits. */
static void load_bounds(pass *p, const hri_origin *origin, hri_space space, int bits) {
    if (origin->space == HRI_PARAM) {
        const size_t at = sizeof(hri_bounds) + 16 * origin->parameter;
        emit(p,
             "ld.param.u64 %%hr_low64, [__hr_bounds+%zu]; ld.param.u64 %%hr_high64, "
             "[__hr_bounds+%zu];",
             at, at + 8);
        return;
    }
    emit(p, "mov.u%d %%hr_low%d, %.*s;", bits, bits, origin->holder.size, origin->holder.text);
    if (space == HRI_GENERIC)
        emit(p, "cvta.%s.u64 %%hr_low64, %%hr_low64;", hri_space_names[origin->space]);
    if (origin->size)
        emit(p, "mov.u%d %%hr_high%d, %" PRIu64 ";", bits, bits, origin->size);
    else
        emit(p, "mov.u32 %%hr_t32, %%dynamic_smem_size; cvt.u%d.u32 %%hr_high%d, %%hr_t32;", bits,
             bits);
    emit(p, "add.s%d %%hr_high%d, %%hr_high%d, %%hr_low%d;", bits, bits, bits, bits);
}

/* The register that says which origin a pointer has now, if that can vary; 0 stands for none. */
static size_t shadow_of(const pass *p, ptx_name name) {
    const uintptr_t *index = hri_map_find(&p->origins.by_register, name.text, (size_t)name.size);
    const hri_pointing *pointing = index ? &p->origins.registers.items[*index] : NULL;
    return pointing && !pointing->is_lost && !hri_is_certain(*pointing) ? *index + 1 : 0;
}

/* Puts a site's bounds in %hr_from and %hr_to, and its origin's number in %hr_nameN. */
static void choose_bounds(pass *p, const site *own, hri_pointing pointing, int bits) {
    const size_t n = own->number, shadow = shadow_of(p, own->first.base);
    emit(p, "mov.b%d %%hr_from%d, 0; mov.b%d %%hr_to%d, %" PRIu64 ";", bits, bits, bits, bits,
         UINT64_MAX >> (66 - bits));
    if (shadow)
        emit(p, "mov.b32 %%hr_name%zu, %%hr_origin%zu;", n, shadow);
    else
        emit(p, "mov.b32 %%hr_name%zu, %zu;", n, p->names[__builtin_ctzll(pointing.origins)]);
    for (uint64_t left = pointing.origins; left; left &= left - 1) {
        const int bit = __builtin_ctzll(left);
        if (!can_reach(hri_origin_at(&p->origins, bit), own->first.space)) continue;
        load_bounds(p, hri_origin_at(&p->origins, bit), own->first.space, bits);
        emit(p, "setp.eq.u32 %%hr_p, %%hr_name%zu, %zu;", n, p->names[bit]);
        emit(p, "selp.b%d %%hr_from%d, %%hr_low%d, %%hr_from%d, %%hr_p;", bits, bits, bits, bits);
        emit(p, "selp.b%d %%hr_to%d, %%hr_high%d, %%hr_to%d, %%hr_p;", bits, bits, bits, bits);
    }
}

/* It takes two casts to misalign a scalar of an array that is declared with such scalars. */
static bool may_be_misaligned(const pass *p, const access *made, hri_pointing pointing) {
    const hri_origin *origin = hri_origin_at(&p->origins, __builtin_ctzll(pointing.origins));
    if (!hri_is_certain(pointing) || made->size > 8) return made->size > 1;
    if (origin->space != HRI_PARAM) return made->size > 4 || origin->alignment != made->size;
    const hri_parameter *parameter = &p->origins.signature->parameters[origin->parameter];
    return parameter->element_alignment < made->size || parameter->dtype.lanes != 1;
}

/* Site N has %hr_okN and %hr_nameN, and for its report a copy of each register in `kept`. */
static void test_site(pass *p, const site *own, hri_pointing pointing, const int64_t range[2]) {
    const access *a = &own->first;
    const size_t n = own->number;
    const int bits = bits_of(own);
    if (hri_width_of(&p->origins, a->base))
        emit(p, "cvt.u%d.u%d %%hr_address%d, %.*s;", bits, bits, bits, a->base.size, a->base.text);
    else
        emit(p, "mov.u%d %%hr_address%d, %.*s;", bits, bits, a->base.size, a->base.text);
    choose_bounds(p, own, pointing, bits);
    emit(p,
         "sub.s%d %%hr_low%d, %%hr_from%d, %" PRId64 "; sub.s%d %%hr_high%d, %%hr_to%d, %" PRId64
         ";",
         bits, bits, bits, range[0], bits, bits, bits, range[1] + a->size);
    emit(p, "setp.ge.s%d %%hr_ok%zu, %%hr_address%d, %%hr_low%d;", bits, n, bits, bits);
    emit(p, "setp.le.and.s%d %%hr_ok%zu, %%hr_address%d, %%hr_high%d, %%hr_ok%zu;", bits, n, bits,
         bits, n);
    if (may_be_misaligned(p, a, pointing)) {
        emit(p, "cvt.u32.u%d %%hr_t32, %%hr_address%d; and.b32 %%hr_t32, %%hr_t32, %u;", bits, bits,
             a->size - 1);
        emit(p, "setp.eq.and.u32 %%hr_ok%zu, %%hr_t32, %u, %%hr_ok%zu;", n,
             (unsigned)-range[0] & (a->size - 1), n);
    }
    if (own->is_redirected)
        emit(p, "selp.b32 %%hr_base%zu, %%hr_address32, %%hr_low32, %%hr_ok%zu;", n, n);
    for (size_t i = 0; i < HRI_COUNT(kept); i++)
        emit(p, "mov.b%d %%hr_%s%d_%zu, %%hr_%s%d;", bits, kept[i], bits, n, kept[i], bits);
}

static void flush(pass *p) {
    if (!p->open_count) return;
    emit(p, "mov.pred %%hr_p, %%hr_ok%zu;", p->open[0].number);
    for (size_t i = 1; i < p->open_count; i++)
        emit(p, "and.pred %%hr_p, %%hr_p, %%hr_ok%zu;", p->open[i].number);
    emit(p, "@%%hr_p bra $hr_sound%zu; @%%hr_told bra $hr_sound%zu;", p->open[0].number,
         p->open[0].number);
    for (size_t i = p->open_count; i--;) {
        const size_t n = p->open[i].number;
        char guard[32] = "";
        if (i + 1 < p->open_count) snprintf(guard, sizeof guard, "@!%%hr_ok%zu ", n);
        emit(p, "%smov.b32 %%hr_site, %zu; %smov.b32 %%hr_t32, %%hr_name%zu;", guard,
             p->open[i].place_in_legend, guard, n);
        const int bits = bits_of(&p->open[i]);
        for (size_t k = 0; k < HRI_COUNT(kept); k++)
            emit(p, "%scvt.s64.s%d %%hr_%s64, %%hr_%s%d_%zu;", guard, bits, kept[k], kept[k], bits,
                 n);
    }
    emit(p,
         "sub.s64 %%hr_to64, %%hr_to64, %%hr_from64; sub.s64 %%hr_from64, %%hr_address64, "
         "%%hr_from64;\n"
         "ld.param.u64 %%hr_address64, [__hr_bounds]; ld.param.u64 %%hr_low64, [__hr_bounds+8];\n"
         "ld.param.u64 %%hr_high64, [__hr_bounds+16];\n"
         "call __hr_report, (%%hr_address64, %%hr_low64, %%hr_high64, %%hr_site, %%hr_t32, "
         "%%hr_from64, %%hr_to64);\n"
         "mov.pred %%hr_told, 1;\n$hr_sound%zu:",
         p->open[0].number);
    p->open_count = 0;
}

/* The site of an access, which is opened if need be; or NULL if it cannot be checked. */
static const site *site_of(pass *p, const hri_statement *statement, const access *made) {
    for (size_t i = 0; i < p->open_count && !statement->guard.size; i++)
        if (p->open[i].last >= statement->start && is_alike(&p->open[i].first, made))
            return &p->open[i];
    const hri_pointing pointing = hri_pointing_of(&p->origins, made->base);
    const bool is_known =
        pointing.origins && !pointing.is_lost && !p->origins.is_confused &&
        __builtin_popcountll(pointing.origins) <= MOST_CHOICES &&
        (!hri_is_certain(pointing) ||
         can_reach(hri_origin_at(&p->origins, __builtin_ctzll(pointing.origins)), made->space)) &&
        (made->space != HRI_GENERIC || hri_width_of(&p->origins, made->base));
    if (!is_known || pointing.is_foreign) note_gap(p, statement);
    if (!is_known) return NULL;
    site *own = &p->open[p->open_count++];
    int64_t range[2] = {made->offset, made->offset};
    *own = (site){*made, statement->start, p->site_count++, p->legend.text.size, false};
    gather(p, *statement, own, range, false);
    gather(p, *statement, own, range, true);
    hri_text_add(&p->legend.text, "\n");
    const hri_origin *origin = hri_origin_at(&p->origins, __builtin_ctzll(pointing.origins));
    own->is_redirected = made->space == HRI_SHARED && hri_is_certain(pointing) &&
                         !statement->guard.size &&
                         (uint64_t)(range[1] - range[0]) + made->size <= origin->size &&
                         made->size <= origin->alignment;
    test_site(p, own, pointing, range);
    return own;
}

/* Leaves in %hr_g whether a statement's own guard holds. */
static void read_guard(pass *p, const hri_statement *statement) {
    const ptx_name guard = statement->guard;
    const int mark = guard.text[1] == '!' ? 2 : 1;
    emit(p, "%s.pred %%hr_g, %.*s;", mark == 2 ? "not" : "mov", guard.size - mark,
         guard.text + mark);
}

/* A load that is skipped gives zeros. But the assembler joins loads of shared memory only if they
 * have no guard, so those read the variable's start instead. After a bad index, a thread writes
 * nothing. */
static void guard_accesses(pass *p, const hri_statement *statement, const hri_ptx_operand *operands,
                           const access *made, size_t count) {
    if (p->open_count + count > MOST_OPEN_SITES) flush(p);
    size_t sites[2], found = 0;
    for (size_t i = 0; i < count; i++) {
        const site *own = site_of(p, statement, &made[i]);
        if (own && own->is_redirected && ptx_is(statement->opcode, "ld")) {
            hri_text_format(hri_rewrite_at(&p->rewriter, made->base.text, (size_t)made->base.size),
                            "%%hr_base%zu", own->number);
            return;
        }
        if (own) sites[found++] = own->number;
    }
    if (!found) return;
    emit(p, "and.pred %%hr_p, %%hr_ok%zu, %%hr_ok%zu;", sites[0], sites[found - 1]);
    if (p->checks_indexes && made[0].verb != HRI_VERB_READ)
        emit(p, "and.pred %%hr_p, %%hr_p, !%%hr_told;");
    emit(p, "not.pred %%hr_skips, %%hr_p;");
    if (statement->guard.size) {
        read_guard(p, statement);
        emit(p, "and.pred %%hr_p, %%hr_p, %%hr_g; and.pred %%hr_skips, %%hr_skips, %%hr_g;");
        for (size_t i = 0; i < found; i++)
            emit(p, "or.pred %%hr_ok%zu, %%hr_ok%zu, !%%hr_g;", sites[i], sites[i]);
    }
    hri_text_add(hri_rewrite_at(&p->rewriter, statement->start, (size_t)statement->guard.size),
                 "@%hr_p ");
    hri_rewrite_at(&p->rewriter, strchr(statement->start, ';') + 1, 0);
    for (ptx_name name = {0}; operands[0].shape != '[' && hri_next_name(&operands[0], &name);) {
        const unsigned bits = hri_width_of(&p->origins, name);
        if (bits >= 16 && bits <= 64)
            emit(p, "@%%hr_skips mov.b%u %.*s, 0;", bits, name.size, name.text);
    }
}

static void check_index(pass *p, const hri_statement *statement, const hri_ptx_operand *operands) {
    flush(p);
    const size_t n = p->site_count++;
    p->open[p->open_count++] = (site){.number = n, .place_in_legend = p->legend.text.size};
    hri_text_format(&p->legend.text, "0 1 %d", HRI_VERB_INDEX);
    hri_legend_add_place(&p->legend, statement);
    hri_text_add(&p->legend.text, "\n");
    for (size_t i = 3; i--;) {
        const hri_ptx_operand *each = &operands[i + 1];
        emit(p, "mov.b64 %%hr_%s64_%zu, %.*s;", i == 1 ? "to" : "address", n,
             (int)(each->end - each->start), each->start);
        if (i == 2) emit(p, "cvt.u32.u64 %%hr_name%zu, %%hr_address64_%zu;", n, n);
    }
    emit(p,
         "mov.b64 %%hr_from64_%zu, 0; setp.lt.u64 %%hr_ok%zu, %%hr_address64_%zu, %%hr_to64_%zu;",
         n, n, n, n);
    flush(p);
}

/* Puts into %hr_pickN the number of the origin that a register has at this moment. */
static void pick_origin(pass *p, int n, ptx_name name, hri_pointing pointing) {
    const size_t shadow = name.size ? shadow_of(p, name) : 0;
    if (shadow)
        emit(p, "mov.b32 %%hr_pick%d, %%hr_origin%zu;", n, shadow);
    else
        emit(p, "mov.b32 %%hr_pick%d, %zu;", n,
             hri_is_certain(pointing) ? p->names[__builtin_ctzll(pointing.origins)] : 0);
}

static void follow_origins(pass *p, const hri_statement *statement, const hri_ptx_operand *operands,
                           size_t count) {
    unsigned index = 0;
    for (ptx_name name = {0}; operands[0].shape != '[' && hri_next_name(&operands[0], &name);
         index++) {
        const size_t shadow = shadow_of(p, name);
        size_t from;
        if (!shadow) continue;
        const hri_pointing result =
            hri_result_of(&p->origins, statement, operands, count, index, &from);
        const ptx_name source = from ? operands[from].name : (ptx_name){0};
        pick_origin(p, 0, source, from ? hri_pointing_of(&p->origins, source) : result);
        if (ptx_is(statement->opcode, "selp") && count == 4) {
            pick_origin(p, 1, operands[2].name, hri_pointing_of(&p->origins, operands[2].name));
            emit(p, "selp.b32 %%hr_pick0, %%hr_pick0, %%hr_pick1, %.*s;",
                 (int)(operands[3].end - operands[3].start), operands[3].start);
        }
        emit(p, "%.*s mov.b32 %%hr_origin%zu, %%hr_pick0;", statement->guard.size,
             statement->guard.text, shadow);
    }
}

static bool calls_code(const hri_ptx_operand *operands, size_t count) {
    const size_t callee = count > 1 && operands[0].shape == '(';
    return hri_ptx_word_index(
               operands[callee].name,
               "vprintf malloc free __assertfail cudaGraphSetConditional cudaGraphLaunch") < 0 &&
           !hri_starts_with(operands[callee].name.text, "__internal_");
}

static void rewrite_statement(pass *p, const hri_statement *statement) {
    hri_ptx_operand operands[HRI_MAX_OPERANDS];
    access made[2];
    bool is_whole;
    hri_rewrite_at(&p->rewriter, statement->start, 0);
    if (ends_block(statement)) flush(p);
    const size_t count = statement->opcode.size ? hri_read_operands(statement, operands) : 0;
    if (!count) return;
    if (ptx_is(statement->opcode, "call")) {
        if (calls_code(operands, count)) note_gap(p, statement);
        return;
    }
    if (count == 4 && ptx_is(operands[0].name, PTX_INDEX_MARK)) check_index(p, statement, operands);
    const size_t accesses = accesses_of(statement, operands, count, made, &is_whole);
    if (!is_whole) note_gap(p, statement);
    if (accesses) guard_accesses(p, statement, operands, made, accesses);
    if (count > 1) follow_origins(p, statement, operands, count);
}

static hr_status rewrite_kernel(pass *p, const hri_item *kernel, const hri_signature *signature) {
    const size_t size = sizeof(hri_bounds) + 16 * signature->count;
    const char *end =
        memchr(kernel->name.text, ')',
               (size_t)((kernel->body ? kernel->body : kernel->end) - kernel->name.text));
    if (!end || kernel->size + 8 + size > HRI_MAX_PARAMETER_BYTES) return HR_OK;
    hri_rewrite_at(&p->rewriter, end, 0);
    emit(p, "%s .param .align 8 .b8 __hr_bounds[%zu]", signature->count ? "," : "", size);
    if (!kernel->body) return HR_OK;
    HRI_TRY(hri_origins_find(&p->origins, kernel, signature));
    p->kernel = kernel;
    p->site_count = 0;
    p->has_gap = false;
    p->checks_indexes = memmem(kernel->body, (size_t)(kernel->end - kernel->body), PTX_INDEX_MARK,
                               strlen(PTX_INDEX_MARK));
    size_t most = 1;
    for (const char *at = kernel->body; at < kernel->end; at++)
        most += *at == '[' || *at == '{';
    hri_rewrite_at(&p->rewriter, kernel->body + 1, 0);
    emit(p,
         "\n.reg .pred %%hr_ok<%zu>, %%hr_p, %%hr_g, %%hr_skips, %%hr_told;\n"
         ".reg .b32 %%hr_name<%zu>, %%hr_base<%zu>, %%hr_origin<%zu>, %%hr_pick<2>, %%hr_site, "
         "%%hr_t32;",
         most, most, most, p->origins.registers.count + 1);
    for (int bits = 32; bits <= 64; bits *= 2) {
        emit(p, ".reg .b%d %%hr_low%d, %%hr_high%d;", bits, bits, bits);
        for (size_t i = 0; i < HRI_COUNT(kept); i++)
            emit(p, ".reg .b%d %%hr_%s%d, %%hr_%s%d_<%zu>;", bits, kept[i], bits, kept[i], bits,
                 most);
    }
    emit(p, "mov.pred %%hr_told, 0;");

    /* A variable that only an address names becomes an origin here. */
    hri_statement each = hri_statements_of(kernel);
    while (hri_statement_next(&each)) {
        hri_ptx_operand operands[HRI_MAX_OPERANDS];
        for (size_t i = each.opcode.size ? hri_read_operands(&each, operands) : 0; i--;)
            if (operands[i].shape == '[' && hri_space_of(&each) != HRI_PARAM)
                hri_pointing_of(&p->origins, operands[i].name);
    }
    for (int bit = 0; bit < p->origins.used_count; bit++) {
        p->names[bit] = p->legend.text.size;
        hri_legend_add_origin(&p->legend, hri_origin_at(&p->origins, bit));
    }
    each = hri_statements_of(kernel);
    each.is_users = p->legend.is_users.items;
    each.file_count = p->legend.is_users.count;
    while (hri_statement_next(&each))
        rewrite_statement(p, &each);
    hri_rewrite_at(&p->rewriter, kernel->end - 1, 0);
    flush(p);
    return each.lexer.status;
}

static hr_status rewrite_all(pass *p, const hri_image *image, const hri_map *signatures) {
    bool has_function = false;
    for (hri_item item = {.token = hri_lex(image->code)}; hri_item_next(&item);) {
        if (!has_function)
            hri_text_add(hri_rewrite_at(&p->rewriter, item.start, 0), hri_report_function);
        has_function = true;
        HRI_TRY(hri_origins_declare(&p->origins, &item));
        const uintptr_t *found = hri_map_find(signatures, item.name.text, item.name.length);
        if (item.kind == HRI_ITEM_KERNEL && found)
            HRI_TRY(rewrite_kernel(p, &item, (const hri_signature *)*found));
    }
    return p->legend.text.status;
}

hr_status hri_bounds_rewrite(hri_image *image, const char *library) {
    pass p = {.rewriter.rest = image->code};
    hri_map signatures = {0};
    hri_text code = {0};
    hr_status status = hri_legend_begin(&p.legend, image, library);
    for (size_t i = 0; i < image->symbol_count && status == HR_OK; i++) {
        const hri_symbol *each = &image->symbols[i];
        if (each->signature)
            status = hri_map_set(&signatures, each->lowered_name, strlen(each->lowered_name),
                                 (uintptr_t)each->signature);
    }
    if (status == HR_OK) status = rewrite_all(&p, image, &signatures);
    const hr_status written = hri_rewrite_finish(&p.rewriter, &code);
    if (status == HR_OK) status = written;
    if (status == HR_OK) {
        free(image->code);
        free(image->log);
        image->size = code.size;
        (void)hri_text_take(&code, &image->code);
        (void)hri_text_take(&p.legend.text, &image->log);
    }
    hri_text_free(&code);
    hri_map_free(&signatures);
    hri_legend_free(&p.legend);
    hri_origins_free(&p.origins);
    return status;
}
