#include "compile/source/unit.h"

#include <unistd.h>

#include "base/scratch.h"
#include "compile/encoding.h"
#include "compile/source/directives.h"
#include "compile/source/given_names.h"

/* Defined while the user's macros are, so that a header within a header does not bring them back.
 */
#define SHOWN "__hr_macros_are_shown"

typedef struct preparer {
    hri_unit *unit;
    const hri_source *source;
    const hri_headers *headers;
    hri_map redefined; /* each macro of the options: whether the user's files change it */
    bool needs_copies, needs_last_folder, has_computed;
} preparer;

void hri_add_quoted(hri_text *text, const char *string) {
    hri_text_add(text, "\"");
    for (; *string; string++) {
        if (*string == '"' || *string == '\\' || *string == '\n') hri_text_add(text, "\\");
        hri_text_append(text, *string == '\n' ? "n" : string, 1);
    }
    hri_text_add(text, "\"");
}

static void start_file(hri_text *text, const char *path) {
    hri_text_add(text, "#line 1 ");
    hri_add_quoted(text, path);
    hri_text_add(text, "\n");
}

/* The user's header that an include finds, or NULL. Sets `*folder` to where it is. */
static const hri_header *resolve(const preparer *p, const char *name, const char *beside,
                                 const char **folder) {
    *folder = "";
    if (name[0] == '/') return hri_headers_find(p->headers, name);
    for (size_t i = 0; hri_source_folder(p->source, beside, i, folder); i++) {
        hri_path path;
        hri_path_format(&path, "%s/%s", *folder, name);
        const hri_header *found = hri_headers_find(p->headers, path.text);
        if (found) return found;
    }
    return NULL;
}

static hr_status note_name(hri_unit *unit, const char *name, uintptr_t meaning) {
    uintptr_t *known = hri_map_find(&unit->meanings, name, strlen(name));
    if (known) {
        *known |= meaning;
        return HR_OK;
    }
    name = hri_strings_add(&unit->names, name);
    return name ? hri_map_set(&unit->meanings, name, strlen(name), meaning) : unit->names.status;
}

static hr_status note_include(preparer *p, const char *name, const char *beside, bool is_test) {
    const char *folder;
    const bool is_source = beside == p->source->folder.text;
    const hri_header *found = resolve(p, name, beside, &folder);
    p->unit->uses_torch |= hri_starts_with(name, "torch/") || hri_starts_with(name, "ATen/") ||
                           hri_starts_with(name, "c10/");
    /* The source's own quoted includes are replaced by paths. */
    if (found && is_source) return HR_OK;
    p->needs_last_folder |= found && folder == p->source->last_folder.text;
    return note_name(p->unit, name,
                     (found ? HRI_NAMES_USERS_HEADER : 0) | (is_test ? HRI_NAME_IS_TESTED : 0));
}

static hr_status study(preparer *p, const char *path, const hri_text *text, const char *folder) {
    const char *string = hri_text_string(text);
    HRI_TRY(hri_encoding_check_comments(path, text));
    HRI_TRY(hri_outline_read(p->unit->outline, string));
    p->unit->given_names |= hri_given_names_in(string);
    p->unit->has_cluster_dims |= strstr(string, "__cluster_dims__") != NULL;
    for (hri_directive found = {.token = hri_lex(string)}; hri_directive_next(&found);) {
        hri_path name;
        p->has_computed |= found.kind == HRI_UNREADABLE;
        uintptr_t *macro = found.kind == HRI_REDEFINE
                               ? hri_map_find(&p->redefined, found.name, found.length)
                               : NULL;
        if (macro) *macro = true;
        if (found.kind <= HRI_INCLUDE_TEST && hri_directive_name(&found, &name))
            HRI_TRY(note_include(p, name.text, found.is_quoted ? folder : NULL,
                                 found.kind == HRI_INCLUDE_TEST));
    }
    return HR_OK;
}

/* Gives each of the user's headers to `use`, as tidy text. */
static hr_status each_header(const hri_headers *headers, void *context,
                             hr_status (*use)(void *context, const hri_header *file,
                                              const hri_text *text, bool was_untidy)) {
    hr_status status = HR_OK;
    for (size_t i = 0; i < headers->files.count && status == HR_OK; i++) {
        const hri_header *file = &headers->files.items[i];
        if (!file->is_users || file->state == HRI_ABSENT) continue;
        hri_text text = {0};
        status = hri_headers_read(headers, file, &text);
        if (status == HR_OK) status = use(context, file, &text, hri_encoding_tidy(&text));
        hri_text_free(&text);
    }
    return status;
}

static hr_status study_header(void *context, const hri_header *file, const hri_text *text,
                              bool was_untidy) {
    preparer *p = context;
    hri_path folder;
    hri_path_folder(&folder, file->path);
    p->needs_copies |= was_untidy;
    if (hri_encoding_refuse_wide(file->path, text) == HR_OK)
        return study(p, file->path, text, folder.text);
    hri_error_save(&p->unit->wide_header, HR_ERROR_INVALID);
    return HR_OK;
}

/* Where the compiler finds a file or a folder of the user's. */
static hr_status place(const preparer *p, const char *path, hri_path *placed) {
    hri_path full;
    hri_headers_locate(p->headers, path, &full);
    if (p->needs_copies) return hri_scratch_place(p->unit->copies.text, full.text, placed);
    *placed = full;
    return HR_OK;
}

/* Copies the text, with the path of the header in place of each name that the compiler would not
 * find, or not find first. `beside` is NULL for a header, whose neighbours are found anyway. */
static hr_status redirect(const preparer *p, const char *text, const char *beside, hri_text *out) {
    for (hri_directive found = {.token = hri_lex(text)}; hri_directive_next(&found);) {
        hri_path name, path;
        const char *folder;
        if (found.kind > HRI_INCLUDE_TEST || !hri_directive_name(&found, &name) ||
            (name.text[0] != '/' && !(beside && found.is_quoted)))
            continue;
        const hri_header *header = resolve(p, name.text, beside, &folder);
        if (!header) continue;
        HRI_TRY(place(p, header->path, &path));
        const char *brackets = strchr(path.text, '"') ? "<>" : "\"\"";
        hri_text_append(out, text, (size_t)(found.name - 1 - text));
        hri_text_format(out, "%c%s%c", brackets[0], path.text, brackets[1]);
        text = found.name + found.length + (found.name[found.length] != '\0');
    }
    hri_text_add(out, text);
    return out->status;
}

typedef struct copier {
    const preparer *preparer;
    hri_map first_paths; /* by stamp: where a file that has several paths was copied to */
    hri_strings pool;
} copier;

static hr_status copy_header(void *context, const hri_header *file, const hri_text *text,
                             bool was_untidy) {
    (void)was_untidy;
    copier *c = context;
    const preparer *p = c->preparer;
    hri_path full, placed;
    hri_digest identity[2] = {file->stamp, file->contents};
    HRI_TRY(place(p, file->path, &placed));
    const uintptr_t *first = hri_map_find(&c->first_paths, identity, sizeof identity);
    /* `#pragma once` must see one file. */
    if (first && (access(placed.text, F_OK) == 0 || link((const char *)*first, placed.text) == 0))
        return HR_OK;
    hri_headers_locate(p->headers, file->path, &full);
    hri_text copy = {0};
    hr_status status = HR_OK;
    if (strlen(hri_text_string(text)) < text->size) {
        hri_text_append(&copy, text->data, text->size);
    } else {
        start_file(&copy, full.text);
        status = redirect(p, hri_text_string(text), NULL, &copy);
    }
    if (status == HR_OK) status = copy.status;
    if (status == HR_OK)
        status = hri_scratch_write(p->unit->copies.text, full.text, copy.data, copy.size, &placed);
    hri_text_free(&copy);
    HRI_TRY(status);
    const char *key = hri_strings_add_bytes(&c->pool, (const char *)identity, sizeof identity);
    const char *path = hri_strings_add(&c->pool, placed.text);
    return path ? hri_map_set(&c->first_paths, key, sizeof identity, (uintptr_t)path)
                : c->pool.status;
}

static hr_status copy_headers(const preparer *p) {
    copier c = {.preparer = p};
    HRI_TRY(hri_scratch_open(&p->unit->copies));
    const hr_status status = each_header(p->headers, &c, copy_header);
    hri_map_free(&c.first_paths);
    hri_strings_free(&c.pool);
    return status;
}

static hr_status add_folder(const preparer *p, const char *folder) {
    hri_path placed;
    HRI_TRY(place(p, folder, &placed));
    hri_strings_add(&p->unit->folders, placed.text);
    return p->unit->folders.status;
}

/* No record can be sure to hold what a computed include names, so the real folders stay in reach.
 */
static hr_status list_folders(preparer *p) {
    const hri_source *source = p->source;
    const char *beside = p->has_computed ? source->folder.text : p->needs_last_folder ? "" : NULL;
    const char *folder;
    for (size_t i = 0; hri_source_folder(source, beside, i, &folder); i++)
        HRI_TRY(add_folder(p, folder));
    if (!p->needs_copies || !p->has_computed) return HR_OK;
    preparer in_place = *p;
    in_place.needs_copies = false;
    return list_folders(&in_place);
}

/* Macros with these names set up libraries, so they are flags, and in force from the first line. */
static bool is_for_libraries(const char *macro) {
    static const char *const prefixes[] = {
        "_",     "NDEBUG", "QUALIFIERS", "CUDA", "CUB_",   "CUBLAS", "CURAND", "CCCL_", "THRUST_",
        "LIBCU", "NV_",    "NVTX_",      "AT_",  "TORCH_", "C10_",   "Py_",    "USE_",  "PYBIND"};
    for (size_t i = 0; i < HRI_COUNT(prefixes); i++)
        if (hri_starts_with(macro, prefixes[i])) return true;
    return false;
}

static hr_status write_macros(const preparer *p) {
    hri_unit *unit = p->unit;
    const hri_source *source = p->source;
    start_file(&unit->text, "define_macro");
    for (size_t i = 0; i < source->macros.count; i++) {
        const char *macro = source->macros.items[i], *value = strchrnul(macro, '=');
        const int length = (int)strcspn(macro, "(= ");
        if (is_for_libraries(macro)) {
            hri_strings_join(&unit->flags, "-D", macro);
            continue;
        }
        /* The empty line ends a value whose last character is a backslash. */
        const size_t start = unit->text.size;
        hri_text_format(&unit->text, "#undef %.*s\n#define %.*s %s\n\n", length, macro,
                        (int)(value - macro), macro, *value ? value + 1 : "1");
        HRI_TRY(unit->text.status);
        const uintptr_t *is_redefined = hri_map_find(&p->redefined, macro, (size_t)length);
        if (is_redefined && *is_redefined) continue;
        hri_text_format(&unit->hide, "#undef %.*s\n", length, macro);
        hri_text_add(&unit->show, unit->text.data + start);
    }
    for (size_t i = 0; i < source->undefined_macros.count; i++) {
        hri_strings_join(&unit->flags, "-U", source->undefined_macros.items[i]);
        hri_text_format(&unit->text, "#undef %s\n", source->undefined_macros.items[i]);
    }
    if (unit->hide.size) hri_text_add(&unit->text, "#define " SHOWN "\n");
    HRI_TRY(unit->hide.status);
    HRI_TRY(unit->show.status);
    return unit->flags.status;
}

static hr_status write_text(const preparer *p) {
    hri_text *text = &p->unit->text;
    HRI_TRY(write_macros(p));
    start_file(text, "pre_include");
    for (size_t i = 0; i < p->source->pre_includes.count; i++) {
        const char *name = p->source->pre_includes.items[i], *folder;
        hri_path path;
        const hri_header *found = resolve(p, name, ".", &folder);
        if (found) HRI_TRY(place(p, found->path, &path));
        if (found) name = path.text;
        hri_text_format(text, strchr(name, '"') ? "#include <%s>\n" : "#include \"%s\"\n", name);
    }
    start_file(text, p->source->path);
    return redirect(p, p->source->text, p->source->folder.text, text);
}

static hr_status prepare(preparer *p) {
    const hri_source *source = p->source;
    HRI_TRY(hri_outline_new(&p->unit->outline));
    for (size_t i = 0; i < source->macros.count; i++) {
        const char *macro = source->macros.items[i];
        HRI_TRY(hri_map_set(&p->redefined, macro, strcspn(macro, "(= "), false));
        p->unit->given_names |= hri_given_names_in(macro);
        p->unit->outline->has_hidden_kernels |= strstr(macro, "__global__") != NULL;
    }
    for (size_t i = 0; i < source->undefined_macros.count; i++) {
        const char *macro = source->undefined_macros.items[i];
        HRI_TRY(hri_map_set(&p->redefined, macro, strlen(macro), true));
    }
    for (size_t i = 0; i < source->pre_includes.count; i++)
        HRI_TRY(note_include(p, source->pre_includes.items[i], ".", false));
    const hri_text text = {.data = (char *)source->text, .size = strlen(source->text)};
    HRI_TRY(study(p, source->path, &text, source->folder.text));
    HRI_TRY(each_header(p->headers, p, study_header));
    if (p->needs_copies) HRI_TRY(copy_headers(p));
    HRI_TRY(list_folders(p));
    return write_text(p);
}

hr_status hri_unit_prepare(hri_unit *unit, const hri_source *source, const hri_headers *headers,
                           bool is_current) {
    *unit = (hri_unit){0};
    preparer p = {unit, source, headers, .needs_copies = !is_current};
    const hr_status status = prepare(&p);
    hri_map_free(&p.redefined);
    return status;
}

void hri_unit_free(hri_unit *unit) {
    hri_text_free(&unit->text);
    hri_strings_free(&unit->flags);
    hri_strings_free(&unit->folders);
    hri_release(unit->outline);
    hri_strings_free(&unit->names);
    hri_map_free(&unit->meanings);
    hri_text_free(&unit->hide);
    hri_text_free(&unit->show);
    hri_scratch_close(&unit->copies);
}

bool hri_unit_has_own(const hri_unit *unit, const char *name) {
    const uintptr_t *meaning = hri_map_find(&unit->meanings, name, strlen(name));
    if (meaning) return *meaning & HRI_NAMES_USERS_HEADER;
    for (size_t i = 0; i < unit->folders.count; i++) {
        hri_path path;
        hri_path_format(&path, "%s/%s", unit->folders.items[i], name);
        struct stat facts;
        if (stat(path.text, &facts) == 0 && !S_ISDIR(facts.st_mode)) return true;
    }
    return false;
}

bool hri_unit_wraps(const hri_unit *unit, const char *name) {
    const uintptr_t *meaning = hri_map_find(&unit->meanings, name, strlen(name));
    return unit->hide.size && meaning && !*meaning && name[0] != '/' && !strstr(name, "./") &&
           hri_is_shell_safe(name);
}

void hri_unit_wrap(const hri_unit *unit, const char *body, hri_text *header) {
    hri_text_format(header,
                    "#ifndef " SHOWN "\n%s\n#else\n#undef " SHOWN "\n%s%s\n%s#define " SHOWN
                    "\n#endif\n",
                    body, unit->hide.data, body, unit->show.data);
}

hr_status hri_unit_wrap_next(const hri_unit *unit, const char *name, hri_text *header) {
    hri_path body;
    hri_path_format(&body, "#include_next <%s>", name);
    hri_text_add(header, "#pragma GCC system_header\n");
    hri_unit_wrap(unit, body.text, header);
    return header->status;
}

static hr_status outline_header(void *outline, const hri_header *file, const hri_text *text,
                                bool was_untidy) {
    (void)file, (void)was_untidy;
    return hri_outline_read(outline, hri_text_string(text));
}

hr_status hri_unit_outline(const char *text, const hri_headers *headers, hri_outline **outline) {
    hri_outline *made;
    HRI_TRY(hri_outline_new(&made));
    hr_status status = hri_outline_read(made, text);
    if (status == HR_OK && headers) status = each_header(headers, made, outline_header);
    if (status == HR_OK)
        *outline = made;
    else
        hri_release(made);
    return status;
}
