/* clang has no __cluster_dims__, so our macro is an annotation, whose argument has a byte for each
 * axis. LLVM's code lists a function, two strings and the arguments for each annotation:
 *
 *     @.args = private unnamed_addr constant { i32, i32 } { i32 1212957508, i32 65794 }
 *     @llvm.global.annotations = appending global [...] [{ ptr @k, ptr @.str, ptr @.str.1, i32 3,
 * ptr @.args }]
 */
#include "compile/image/statements.h"
#include "compile/tools/tools.h"
#include <stdio.h>
#include <string.h>

static size_t name_length(const char *name) {
    return strcspn(name, " ,)}\n");
}

/* The sizes, or 0 if the arguments are those of another annotation. */
static unsigned long read_sizes(const char *ir, const char *arguments) {
    static const char mark[] = "{ i32 1212957508, i32 ";
    char wanted[64];
    snprintf(wanted, sizeof wanted, "\n%.*s = ", (int)name_length(arguments), arguments);
    const char *line = strstr(ir, wanted);
    const char *found = line ? memmem(line, strcspn(line + 1, "\n"), mark, strlen(mark)) : NULL;
    return found ? strtoul(found + strlen(mark), NULL, 10) : 0;
}

static hr_status declare(const char *kernel, unsigned long sizes, hri_text *ptx) {
    hri_text wanted = {0};
    hri_text_format(&wanted, ".entry %.*s(", (int)name_length(kernel), kernel);
    const char *entry = wanted.status == HR_OK ? strstr(ptx->data, wanted.data) : NULL;
    const char *body = entry ? strstr(entry, "\n{") : NULL;
    const hr_status status = wanted.status;
    hri_text_free(&wanted);
    if (!body) return status;
    hri_rewriter rewriter = {.rest = ptx->data};
    hri_text_format(hri_rewrite_at(&rewriter, body, 0), "\n.reqnctapercluster %lu, %lu, %lu",
                    sizes & 255, sizes >> 8 & 255, sizes >> 16);
    return hri_rewrite_finish(&rewriter, ptx);
}

hr_status hri_clang_declare_clusters(const char *ir, hri_text *ptx) {
    const char *list = strstr(ir, "\n@llvm.global.annotations = "), *kernel = NULL;
    if (!list) return HR_OK;
    const char *end = strchrnul(list + 1, '\n');
    for (const char *name = list + 1; (name = memchr(name + 1, '@', (size_t)(end - name - 1)));) {
        const unsigned long sizes = hri_starts_with(name, "@.args") ? read_sizes(ir, name) : 0;
        if (name[1] != '.') kernel = name + 1;
        if (kernel && sizes) HRI_TRY(declare(kernel, sizes, ptx));
    }
    return HR_OK;
}
