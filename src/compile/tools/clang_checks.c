#include <stdio.h>
#include <string.h>

#include "compile/lexer.h"
#include "compile/tools/tools.h"

/* The optimiser cuts a vector's load down to the parts that are used, and with that goes its need
 * of alignment. So the check is added before, to each copy of a struct in LLVM's own code:
 *
 *     call void @llvm.memcpy.p0.p0.i64(ptr align 16 %1, ptr align 16 %2, i64 16, i1 false), !dbg !3
 */
void hri_clang_check_alignments(const char *line, hri_text *ir) {
    for (const char *end; *line; line = end + (*end == '\n')) {
        end = strchrnul(line, '\n');
        const char *place = memmem(line, (size_t)(end - line), ", !dbg ", strlen(", !dbg "));
        const char *at = place && hri_starts_with(line, "  call void @llvm.memcpy.p0")
                             ? strchr(line, '(')
                             : NULL;
        for (int i = 0; at && i < 2; i++, at = strchr(at + 1, ',')) {
            char type[4], pointer[64], alignment[4], next = 0;
            if (sscanf(at + 1, " %3s align %3[0-9] %%%63[^, ]%c", type, alignment, pointer,
                       &next) == 4 &&
                next == ',' && (strcmp(alignment, "8") == 0 || strcmp(alignment, "16") == 0))
                hri_text_format(ir, "  call void @__hr_check_alignment(%s %%%s, i32 %s)%.*s\n",
                                type, pointer, alignment, 2 + (int)strcspn(place + 2, ",\n"),
                                place);
        }
        hri_text_format(ir, "%.*s\n", (int)(end - line), line);
    }
}
