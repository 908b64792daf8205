/* NVRTC prefers a header in memory whose name is spelt as in the #include. So the file's text goes
 * in under its real path, which keeps its own includes and its `#pragma once` right, and each
 * spelling gets a header that includes that path. */
#include "base/map.h"
#include "compile/lexer.h"
#include "compile/tools/tools.h"

typedef struct replacer {
    hri_strings *names, *texts;
    hri_strings paths; /* the real path for each include, or "" */
    hri_map meanings;  /* from a spelling to its index there; SIZE_MAX if it finds several files */
    hri_map is_marked; /* by real path */
} replacer;

static hr_status resolve(replacer *r, const char *spelling, const char *found) {
    hri_path real;
    const char *path = hri_strings_add(&r->paths, realpath(found, real.text) ? real.text : "");
    if (!path) return r->paths.status;
    uintptr_t *known = hri_map_find(&r->meanings, spelling, strlen(spelling));
    if (!known) return hri_map_set(&r->meanings, spelling, strlen(spelling), r->paths.count - 1);
    if (*known != SIZE_MAX && strcmp(r->paths.items[*known], path) != 0) *known = SIZE_MAX;
    return HR_OK;
}

static hr_status add_file(replacer *r, const char *path, bool *is_marked) {
    const uintptr_t *known = hri_map_find(&r->is_marked, path, strlen(path));
    *is_marked = known && *known;
    if (known) return HR_OK;
    hri_text text = {0};
    struct stat facts;
    *is_marked = hri_file_read_path(path, HRI_MAX_SOURCE_SIZE, &text, &facts) &&
                 hri_skip_byte_order_mark(text.data) != text.data;
    if (*is_marked) {
        hri_strings_add(r->names, path);
        hri_strings_add(r->texts, hri_skip_byte_order_mark(text.data));
    }
    const hr_status status = text.status;
    hri_text_free(&text);
    HRI_TRY(status);
    return hri_map_set(&r->is_marked, path, strlen(path), *is_marked);
}

static hr_status replace_all(replacer *r, const hri_strings *includes) {
    for (size_t i = 0; i < includes->count; i += 2)
        HRI_TRY(resolve(r, includes->items[i], includes->items[i + 1]));
    for (size_t i = 0; i < r->paths.count; i++) {
        const char *spelling = includes->items[2 * i], *path = r->paths.items[i];
        const uintptr_t *meaning = hri_map_find(&r->meanings, spelling, strlen(spelling));
        bool is_marked = false;
        if (meaning && *meaning == i) HRI_TRY(add_file(r, path, &is_marked));
        if (!is_marked || strcmp(spelling, path) == 0) continue;
        hri_text forward = {0};
        hri_text_format(&forward, "#include \"%s\"\n", path);
        hri_strings_add(r->names, spelling);
        hri_strings_take(r->texts, &forward);
    }
    HRI_TRY(r->names->status);
    return r->texts->status;
}

hr_status hri_replace_marked_headers(const hri_strings *includes, hri_strings *names,
                                     hri_strings *texts) {
    replacer r = {.names = names, .texts = texts};
    const hr_status status = replace_all(&r, includes);
    hri_map_free(&r.is_marked);
    hri_map_free(&r.meanings);
    hri_strings_free(&r.paths);
    return status;
}
