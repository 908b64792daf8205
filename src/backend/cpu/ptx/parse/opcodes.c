/* The table of PTX instructions, and of those that the CPU device lacks. */
#include "backend/cpu/ptx/parse/emit.h"

#define ANY(name, translator, variant) {name, hri_ptx_##translator, NULL, variant, 0}
#define BOTH(name, for_integers, integer_variant, for_floats, float_variant) \
    {name, hri_ptx_##for_integers, hri_ptx_##for_floats, integer_variant, float_variant}
#define FLOAT(name, translator, variant) {name, NULL, hri_ptx_##translator, 0, variant}
#define INTEGER(name, translator, variant) \
    {name, hri_ptx_##translator, refuse_statement, variant, 0}

static void refuse_statement(ptx_parser *parser, unsigned variant) {
    (void)variant;
    require(parser, false);
}

static const ptx_opcode opcodes[] = {
    BOTH("add", add, OP_ADD_32, arithmetic, OP_ADD_F32),
    BOTH("sub", add, OP_SUBTRACT_32, arithmetic, OP_SUBTRACT_F32),
    BOTH("mul", multiply, 0, arithmetic, OP_MULTIPLY_F32),
    BOTH("mad", multiply, 1, arithmetic, OP_FUSED_F32),
    BOTH("div", divide, 0, arithmetic, OP_DIVIDE_F32),
    BOTH("min", extreme, OP_MIN_U32, arithmetic, OP_MIN_F32),
    BOTH("max", extreme, OP_MAX_U32, arithmetic, OP_MAX_F32),
    BOTH("neg", negate, 0, float_sign, OP_XOR_32),
    BOTH("abs", absolute, 0, float_sign, OP_AND_32),

    INTEGER("addc", add_carry, OP_ADD_32),
    INTEGER("subc", add_carry, OP_SUBTRACT_32),
    INTEGER("madc", multiply, 2),
    INTEGER("mul24", multiply_24, 0),
    INTEGER("mad24", multiply_24, 1),
    INTEGER("rem", divide, 1),
    INTEGER("sad", absolute_difference, 0),
    INTEGER("dp4a", dot_product, 4),
    INTEGER("dp2a", dot_product, 2),

    INTEGER("and", logic, OP_AND_32),
    INTEGER("or", logic, OP_OR_32),
    INTEGER("xor", logic, OP_XOR_32),
    INTEGER("not", not, 0),
    INTEGER("cnot", logical_not, 0),
    INTEGER("lop3", truth_table, 0),
    INTEGER("shl", shift, 0),
    INTEGER("shr", shift, 1),
    INTEGER("shf", funnel_shift, 0),
    INTEGER("popc", count_ones, 0),
    INTEGER("clz", leading_zeros, 0),
    INTEGER("bfind", find_highest, 0),
    INTEGER("fns", find_nth, 0),
    INTEGER("brev", reverse, 0),
    INTEGER("bfe", extract_field, 0),
    INTEGER("bfi", insert_field, 0),
    INTEGER("bmsk", field_mask, 0),
    INTEGER("szext", extend_field, 0),
    INTEGER("prmt", permute, 0),

    FLOAT("fma", arithmetic, OP_FUSED_F32),
    FLOAT("sqrt", arithmetic, OP_ROOT_F32),
    FLOAT("sin", arithmetic, OP_SINE),
    FLOAT("cos", arithmetic, OP_COSINE),
    FLOAT("lg2", arithmetic, OP_LOGARITHM),
    FLOAT("ex2", arithmetic, OP_EXPONENTIAL),
    FLOAT("tanh", arithmetic, OP_HYPERBOLIC_TANGENT),
    FLOAT("rcp", reciprocal, 0),
    FLOAT("rsqrt", reciprocal, 1),
    FLOAT("copysign", copy_sign, 0),
    FLOAT("testp", classify, 0),

    ANY("mov", copy, 0),
    ANY("cvt", convert, 0),
    ANY("setp", set_predicate, 0),
    ANY("set", set, 0),
    ANY("selp", select, 0),
    ANY("slct", select_by_sign, 0),

    ANY("ld", load_from, 0),
    ANY("ldu", load_from, 0),
    ANY("st", store_to, 0),
    ANY("atom", update, 1),
    ANY("red", update, 0),
    ANY("cvta", convert_address, 0),
    ANY("isspacep", is_in_space, 0),
    ANY("membar", fence, 0),
    ANY("fence", fence, 0),
    ANY("cp", copy_async, 0),
    ANY("mbarrier", mbarrier, 0),
    ANY("mapa", map_address, 0),
    ANY("getctarank", rank_of_address, 0),

    ANY("mma", multiply_matrices, 0),
    ANY("wgmma", warpgroup, 0),
    ANY("ldmatrix", move_rows, PTX_LOAD_ROWS),
    ANY("stmatrix", move_rows, PTX_STORE_ROWS),
    ANY("movmatrix", move_rows, PTX_TRANSPOSE),
    ANY("__hr_wmma", fragment, 0),

    ANY("tex", sample, PTX_SAMPLE),
    ANY("tld4", sample, PTX_GATHER),
    ANY("suld", surface, PTX_SURFACE_LOAD),
    ANY("sust", surface, PTX_SURFACE_STORE),

    ANY("bra", branch, 0),
    ANY("brx", branch_by_index, 0),
    ANY("call", call, 0),
    ANY("ret", return, 0),
    ANY("exit", end, PTX_EXIT),
    ANY("trap", end, PTX_TRAP),
    ANY("brkpt", end, PTX_TRAP),
    ANY("nanosleep", sleep, 0),

    ANY("bar", barrier, 1),
    ANY("barrier", barrier, 0),
    ANY("shfl", shuffle, 0),
    ANY("vote", vote, 0),
    ANY("match", match, 0),
    INTEGER("redux", reduce, 0),
    ANY("elect", elect, 0),
    ANY("activemask", active_mask, 0),

    /* Hints. A stream's kernels never overlap here, which is all that griddepcontrol needs. */
    ANY("griddepcontrol", ignore, 0),
    ANY("prefetch", ignore, 0),
    ANY("prefetchu", ignore, 0),
    ANY("applypriority", ignore, 0),
    ANY("discard", ignore, 0),
    ANY("createpolicy", ignore, 0),
    ANY("pmevent", ignore, 0),
    ANY("setmaxnreg", ignore, 0),
};

/* Each word is an opcode or a modifier. */
static const struct {
    const char *feature, *words;
} missing[] = {
    {"this use of textures", "txq sured suq istypep a1d a2d cube acube"},
    {"this use of tensor cores", "wmma tcgen05"},
    {"dynamic stack allocation", "alloca stacksave stackrestore"},
};

hr_status hri_ptx_index_opcodes(hri_map *index) {
    for (size_t i = 0; i < HRI_COUNT(opcodes); i++)
        HRI_TRY(hri_map_set(index, opcodes[i].name, strlen(opcodes[i].name), i));
    return HR_OK;
}

/* Refuses the statement, by the name of its feature if that is known. */
static void refuse_by_name(ptx_parser *parser) {
    const ptx_statement *statement = &parser->statement;
    for (size_t i = 0; i < HRI_COUNT(missing); i++) {
        bool is_used = hri_ptx_word_index(statement->opcode, missing[i].words) >= 0;
        for (unsigned k = 0; k < statement->modifier_count; k++)
            is_used |= hri_ptx_word_index(statement->modifiers[k], missing[i].words) >= 0;
        if (is_used)
            hri_ptx_refuse(parser, "%s (`%.*s`)", missing[i].feature,
                           PTX_SHOW(statement->spelling));
    }
}

static bool is_hoppers(const ptx_statement *statement) {
    bool is_found =
        hri_ptx_word_index(statement->opcode, "wgmma stmatrix mapa getctarank elect") >= 0;
    for (unsigned i = 0; i < statement->modifier_count; i++)
        is_found |=
            statement->modifiers[i].size >= 4 &&
            hri_ptx_word_index(
                statement->modifiers[i],
                "bulk cluster shared::cluster try_wait expect_tx complete_tx e4m3 e5m2") >= 0 &&
            !ptx_is(statement->opcode, "cvt");
    return is_found;
}

const ptx_opcode *hri_ptx_find_opcode(ptx_parser *parser) {
    const ptx_name name = parser->statement.opcode;
    const uintptr_t *index = hri_map_find(&parser->opcodes, name.text, (size_t)name.size);
    if (!index || name.text[0] == 't' || name.text[0] == 's') refuse_by_name(parser);
    if (index && is_hoppers(&parser->statement))
        hri_ptx_require_hopper(parser, parser->statement.spelling);
    return require(parser, index && !parser->statement.is_refused) ? &opcodes[*index] : NULL;
}

static bool has_floating_type(const ptx_statement *statement) {
    ptx_type type;
    for (unsigned i = 0; i < statement->modifier_count; i++)
        if (hri_ptx_type_named(statement->modifiers[i], &type) && is_floating(type)) return true;
    return false;
}

void hri_ptx_translate(ptx_parser *parser, const ptx_opcode *opcode) {
    const ptx_statement *statement = &parser->statement;
    if (opcode->for_floats && has_floating_type(statement))
        opcode->for_floats(parser, opcode->float_variant);
    else if (opcode->for_integers)
        opcode->for_integers(parser, opcode->integer_variant);

    /* A modifier that nothing understood may change the meaning, so it is never passed over. */
    require(parser, statement->taken == ptx_low_bits(statement->modifier_count) &&
                        (opcode->for_integers || statement->taken));
    if (~statement->read & ptx_low_bits(statement->operand_count))
        hri_ptx_bad_operands(parser, "has too many operands");
}
