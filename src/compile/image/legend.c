/* The text that turns a checked kernel's report into a message. */
#include <stdio.h>

#include "compile/image/bounds.h"

enum { MOST_FILES = 1 << 16 };

_Static_assert(offsetof(hri_bounds_report, legend) == 40 && sizeof(hri_bounds_report) == 72,
               "the function below writes these fields");

/* The plain read keeps all but the first few threads from an atomic operation across the bus. */
const char hri_report_function[] =
    "\n.func __hr_report(.reg .b64 to, .reg .b64 legend, .reg .b64 kernel, .reg .b32 site,\n"
    "                  .reg .b32 origin, .reg .b64 offset, .reg .b64 size) {\n"
    ".reg .b32 t; .reg .pred is_late;\n"
    "ld.volatile.global.u32 t, [to]; setp.ne.u32 is_late, t, 0; @is_late ret;\n"
    "atom.global.cas.b32 t, [to], 0, 1; setp.ne.u32 is_late, t, 0; @is_late ret;\n"
    "st.global.u32 [to+4], site; st.global.u32 [to+8], origin;\n"
    "mov.u32 t, %ctaid.x; st.global.u32 [to+12], t; mov.u32 t, %ctaid.y; st.global.u32 [to+16], "
    "t;\n"
    "mov.u32 t, %ctaid.z; st.global.u32 [to+20], t; mov.u32 t, %tid.x; st.global.u32 [to+24], t;\n"
    "mov.u32 t, %tid.y; st.global.u32 [to+28], t; mov.u32 t, %tid.z; st.global.u32 [to+32], t;\n"
    "st.global.u64 [to+40], legend; st.global.u64 [to+48], kernel;\n"
    "st.global.u64 [to+56], offset; st.global.u64 [to+64], size;\n"
    "membar.sys; st.volatile.global.u32 [to], 2; ret;\n}\n";

/* The compilers put a folder before the source's name. */
static ptx_name as_given(ptx_name path, const char *name) {
    const int length = (int)strlen(name), folder = path.size - length;
    return folder > 0 && path.text[folder - 1] == '/' &&
                   memcmp(path.text + folder, name, (size_t)length) == 0
               ? (ptx_name){name, length}
               : path;
}

hr_status hri_legend_begin(hri_legend *legend, const hri_image *image, const char *library) {
    hri_text_add(&legend->text, "\n");
    for (const char *at = image->code; (at = strstr(at, "\t.file")); at++) {
        ptx_lexer lexer = {at, at, .end = strchrnul(at, '\n')};
        hri_ptx_advance(&lexer);
        hri_ptx_advance(&lexer);
        const ptx_token number = hri_ptx_advance(&lexer), path = hri_ptx_advance(&lexer);
        if (path.kind != TOKEN_STRING || number.bits >= MOST_FILES) continue;
        while (legend->files.count <= number.bits) {
            HRI_TRY(HRI_PUSH(&legend->is_users, false));
            HRI_TRY(HRI_PUSH(&legend->files, (ptx_name){0}));
        }
        static const char ours[] = "headrace/tensor.cuh";
        legend->files.items[number.bits] = as_given(path.name, image->name);
        legend->is_users.items[number.bits] =
            !(*library && hri_starts_with(path.name.text, library)) &&
            !memmem(path.name.text, (size_t)path.name.size, ours, strlen(ours));
    }
    return legend->text.status;
}

void hri_legend_free(hri_legend *legend) {
    hri_text_free(&legend->text);
    free(legend->is_users.items);
    free(legend->files.items);
}

void hri_legend_add_place(hri_legend *legend, const hri_statement *statement) {
    if (statement->line)
        hri_text_format(&legend->text, " at %.*s:%u",
                        PTX_SHOW(legend->files.items[statement->file]), statement->line);
    hri_text_add(&legend->text, "\n");
}

void hri_legend_add_origin(hri_legend *legend, const hri_origin *origin) {
    static const char *const kinds[] = {
        [HRI_GLOBAL] = "device", [HRI_SHARED] = "shared", [HRI_CONST] = "constant"};
    if (origin->space == HRI_PARAM)
        hri_text_format(&legend->text, "argument %zu\n", origin->parameter + 1);
    else if (origin->space == HRI_LOCAL)
        hri_text_add(&legend->text, "local memory\n");
    else if (!origin->size)
        hri_text_add(&legend->text, "dynamic shared memory\n");
    else
        hri_text_format(&legend->text, "the %s variable `%.*s`\n", kinds[origin->space],
                        PTX_SHOW(hri_ptx_source_name(origin->name)));
}

const char *hri_bounds_gap(const hri_image *image, const char *lowered_name) {
    const size_t length = strlen(lowered_name);
    for (const char *at = image->log; (at = strstr(at, "\n!")); at++)
        if (strncmp(at + 2, lowered_name, length) == 0 && strchr(" \n", at[2 + length]))
            return at + 2 + length;
    return NULL;
}

typedef struct member {
    long long offset, size, verb;
    ptx_name place;
} member;

static ptx_name line_at(const char *text) {
    return (ptx_name){text, (int)strcspn(text, "\n")};
}

static member read_member(const char *line, const hri_bounds_report *report) {
    char *rest;
    member read = {.offset = (long long)((uint64_t)report->offset + strtoull(line, &rest, 10))};
    read.size = strtoll(rest, &rest, 10);
    read.verb = strtoll(rest, &rest, 10);
    read.place = line_at(rest);
    return read;
}

static bool is_outside(const member *access, const hri_bounds_report *report) {
    return access->offset < 0 || access->offset > report->size - access->size;
}

/* If all of a site's accesses are in bounds, they are misaligned. */
void hri_bounds_tell(const hri_bounds_report *report) {
    static const char *const verbs[] = {"read", "write", "atomic update"};
    const char *line = report->legend + report->site;
    member access = read_member(line, report);
    for (; *line != '\n' && !is_outside(&access, report); line = strchr(line, '\n') + 1) {
        const member each = read_member(line, report);
        if (is_outside(&each, report)) access = each;
    }
    char reason[1024];
    if (access.verb == HRI_VERB_INDEX) {
        snprintf(reason, sizeof reason, PTX_BAD_INDEX, access.offset, (long long)report->origin,
                 (long long)report->size);
    } else {
        const bool is_overrun = is_outside(&access, report);
        const int length =
            snprintf(reason, sizeof reason, "%s %s of %lld byte%s at byte %lld of %.*s",
                     is_overrun ? "out-of-bounds" : "misaligned", verbs[access.verb], access.size,
                     access.size == 1 ? "" : "s", access.offset,
                     PTX_SHOW(line_at(report->legend + report->origin)));
        if (is_overrun)
            snprintf(reason + length, sizeof reason - (size_t)length, ", which has %lld bytes",
                     (long long)report->size);
    }
    hri_set_error(0, "kernel `%.200s`%.*s, block (%u, %u, %u), thread (%u, %u, %u): %s",
                  report->kernel, PTX_SHOW(access.place), report->block[0], report->block[1],
                  report->block[2], report->thread[0], report->thread[1], report->thread[2],
                  reason);
}
