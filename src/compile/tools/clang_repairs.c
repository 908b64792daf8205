/* clang 14 writes wrong PTX for two common pieces of integer arithmetic. Each fault has a shape
 * that no correct output has, so it is mended whichever clang wrote it. */
#include <stdlib.h>
#include <string.h>

#include "compile/tools/tools.h"

enum { MOST_WORDS = 5, WORD_SIZE = 32 };

typedef struct instruction {
    char words[MOST_WORDS][WORD_SIZE]; /* the opcode, then the operands */
    size_t count;                      /* 0 if they do not fit */
} instruction;

static instruction split(const char *line) {
    instruction found = {0};
    for (;;) {
        line += strspn(line, " \t,");
        const size_t length = strcspn(line, " \t,;\n");
        if (length == 0) return found;
        if (found.count == MOST_WORDS || length >= WORD_SIZE) return (instruction){0};
        memcpy(found.words[found.count++], line, length);
        line += length;
    }
}

static bool has(const instruction *line, size_t word, const char *text) {
    return strcmp(line->words[word], text) == 0;
}

/* `(x >> 52) & 0xffff` of a signed x becomes a field that runs past the top of x. The bits out
 * there must be the sign, and bfe gives zeros. */
static bool mend_field(const instruction *line, hri_text *code) {
    const unsigned width = has(line, 0, "bfe.u32") ? 32 : has(line, 0, "bfe.u64") ? 64 : 0;
    if (!width) return false;
    const unsigned long start = strtoul(line->words[3], NULL, 10);
    const unsigned long length = strtoul(line->words[4], NULL, 10);
    if (start >= width || length >= width || start + length <= width) return false;
    const char *result = line->words[1];
    hri_text_format(code, "\tshr.s%u %s, %s, %lu;\n\tand.b%u %s, %s, %llu;\n", width, result,
                    line->words[2], start, width, result, result, (1ULL << length) - 1);
    return true;
}

/* A 64-bit rotation becomes two shifts, without the `% 64` of its amount. */
static bool mend_rotation(const instruction *line, const instruction *before, hri_text *code) {
    if (has(before, 0, ".reg") && has(before, 2, "%amt2") && has(line, 1, "%lhs")) {
        hri_text_format(code, "\tand.b32 %%amt2, %s, 63;\n\t%s %%lhs, %s, %%amt2;\n",
                        line->words[3], line->words[0], line->words[2]);
        return true;
    }
    if (!has(line, 0, "sub.u32") || !has(line, 1, "%amt2") || !has(before, 1, "%lhs")) return false;
    hri_text_add(code, "\tsub.u32 %amt2, 64, %amt2;\n");
    return true;
}

hr_status hri_clang_repair(hri_text *ptx) {
    hri_text code = {0};
    instruction before = {0};
    bool is_users = false;
    for (const char *start = hri_text_string(ptx), *end; *start; start = end) {
        end = strchrnul(start, '\n');
        end += *end == '\n';
        const instruction line = split(start);
        if (has(&line, 0, "//") && has(&line, 2, "inline")) is_users = has(&line, 1, "begin");
        if (is_users || !(mend_field(&line, &code) || mend_rotation(&line, &before, &code)))
            hri_text_append(&code, start, (size_t)(end - start));
        before = line;
    }
    hri_text_free(ptx);
    *ptx = code;
    return code.status;
}
