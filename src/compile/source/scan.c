#include "compile/source/scan.h"

#include <unistd.h>

#include "compile/compile.h"
#include "compile/encoding.h"
#include "compile/source/directives.h"

enum { MOST_FILES = 20000 };

hr_status hri_source_init(hri_source *source, const char *path, bool is_file, const char *text,
                          const hri_settings *settings) {
    *source = (hri_source){.path = path, .text = text};
    if (!hri_settings_is_on(settings, "no_source_include")) {
        hri_path_folder(&source->last_folder, path);
        if (is_file || strchr(path, '/')) source->folder = source->last_folder;
    }
    HRI_TRY(hri_settings_list(settings, "include_path", &source->folders));
    HRI_TRY(hri_settings_list(settings, "pre_include", &source->pre_includes));
    HRI_TRY(hri_settings_list(settings, "define_macro", &source->macros));
    return hri_settings_list(settings, "undefine_macro", &source->undefined_macros);
}

void hri_source_free(hri_source *source) {
    hri_strings_free(&source->folders);
    hri_strings_free(&source->pre_includes);
    hri_strings_free(&source->macros);
    hri_strings_free(&source->undefined_macros);
}

bool hri_source_folder(const hri_source *source, const char *beside, size_t index,
                       const char **folder) {
    if (beside && *beside && index-- == 0)
        *folder = beside;
    else if (index < source->folders.count)
        *folder = source->folders.items[index];
    else if (index == source->folders.count && beside && source->last_folder.text[0])
        *folder = source->last_folder.text;
    else
        return false;
    return true;
}

typedef struct candidate {
    const char *path;
    bool is_users;   /* its own includes are all watched */
    bool is_watched; /* it goes into the record */
} candidate;

typedef struct scanner {
    const hri_source *source;
    const hri_strings *system_folders;
    hri_headers *headers;
    HRI_VECTOR(candidate) queue;
    hri_map seen;
    hri_strings keys; /* of `seen` */
    hri_strings
        strings; /* pairs: a macro's value that could name a file, and where it is defined */
    bool has_computed;
} scanner;

/* Sets `*copy` to the key if it is new, and to NULL if not. `tag` keeps kinds of key apart. */
static hr_status visit(scanner *s, const char *tag, const char *key, const char **copy) {
    hri_path tagged;
    *copy = NULL;
    if (!hri_path_format(&tagged, "%s%s", tag, key)) s->headers->is_unsure = true;
    if (hri_map_find(&s->seen, tagged.text, strlen(tagged.text)) || !tagged.text[0]) return HR_OK;
    const char *kept = hri_strings_add(&s->keys, tagged.text);
    if (!kept) return s->keys.status;
    *copy = kept + strlen(tag);
    return hri_map_set(&s->seen, kept, strlen(kept), 0);
}

/* Records the first part of the path that is missing, which then stands for all below it. */
static hr_status record_absence(scanner *s, hri_path *path, bool is_users) {
    struct stat facts;
    for (char *slash = strrchr(path->text, '/'); slash && slash != path->text;
         slash = strrchr(path->text, '/')) {
        *slash = '\0';
        if (stat(path->text, &facts) != 0) continue;
        *slash = '/';
        break;
    }
    hri_header absent = {.is_users = is_users};
    HRI_TRY(visit(s, is_users ? "-" : "~", path->text, &absent.path));
    return absent.path ? hri_headers_add(s->headers, absent) : HR_OK;
}

static hr_status look_in(scanner *s, const char *folder, const char *name, candidate role) {
    hri_path path;
    if (!hri_path_format(&path, "%s%s%s", folder, *folder ? "/" : "", name)) return HR_OK;
    const char *tag = role.is_watched ? "w" : "s";
    HRI_TRY(visit(s, role.is_users ? "u" : tag, path.text, &role.path));
    if (!role.path) return HR_OK;
    struct stat facts;
    if (stat(path.text, &facts) != 0)
        return role.is_watched ? record_absence(s, &path, role.is_users) : HR_OK;
    if (S_ISDIR(facts.st_mode)) return HR_OK;
    if (s->queue.count < MOST_FILES) return HRI_PUSH(&s->queue, role);
    s->headers->is_unsure = true;
    return HR_OK;
}

/* `beside` is as hri_source_folder takes it, and `is_users` tells whose file has the include. */
static hr_status look_up(scanner *s, const char *name, const char *beside, bool is_users) {
    const candidate local = {.is_users = is_users, .is_watched = is_users};
    const candidate users = {.is_users = true, .is_watched = true};
    if (name[0] == '/') return look_in(s, "", name, local);
    if (beside && !is_users) HRI_TRY(look_in(s, beside, name, local));
    const char *folder;
    for (size_t i = 0; hri_source_folder(s->source, is_users ? beside : NULL, i, &folder); i++)
        HRI_TRY(look_in(s, folder, name, users));
    for (size_t i = 0; i < s->system_folders->count; i++)
        HRI_TRY(look_in(s, s->system_folders->items[i], name, (candidate){.is_watched = is_users}));
    return HR_OK;
}

/* If the token is "name" or <name>, a computed include may stand for it. */
static void note_value(scanner *s, hri_directive value, const char *folder) {
    if (!hri_directive_read_file(&value)) return;
    hri_strings_add_bytes(&s->strings, value.name, value.length);
    hri_strings_add(&s->strings, folder);
}

static hr_status scan_text(scanner *s, const char *text, const char *folder, bool is_users) {
    for (hri_directive found = {.token = hri_lex(text)}; hri_directive_next(&found);) {
        hri_path name;
        if (found.kind <= HRI_INCLUDE_TEST && hri_directive_name(&found, &name))
            HRI_TRY(look_up(s, name.text, found.is_quoted ? folder : NULL, is_users));
        if (!is_users) continue;
        s->has_computed |= found.kind == HRI_UNREADABLE;
        s->headers->is_unsure |= found.kind == HRI_UNREADABLE || found.kind == HRI_CLOCK;
        if (found.kind >= HRI_DEFAULT) note_value(s, found, folder);
    }
    return s->strings.status;
}

/* One file has many paths, endlessly many if headers include each other through "..". */
static hr_status is_first_visit(scanner *s, const candidate *file, const char *folder,
                                const struct stat *facts, bool *result) {
    struct stat place = {0};
    stat(folder, &place);
    hri_path identity;
    hri_path_format(&identity, "%lx %lx %lx", (unsigned long)facts->st_dev,
                    (unsigned long)facts->st_ino, (unsigned long)place.st_ino);
    const char *copy;
    HRI_TRY(visit(s, file->is_users ? "U" : "S", identity.text, &copy));
    *result = copy;
    return HR_OK;
}

static hr_status record_file(scanner *s, const candidate *file, const hri_text *bytes,
                             const struct stat *facts) {
    hri_headers *headers = s->headers;
    hri_path here;
    if (file->path[0] != '/' && !headers->folder[0] && getcwd(here.text, sizeof here.text)) {
        const char *folder = hri_strings_add(&headers->pool, here.text);
        if (folder) headers->folder = folder;
    }
    hri_header found = hri_header_of(file->path, bytes, facts);
    found.is_users = file->is_users;
    return hri_headers_add(headers, found);
}

static hr_status scan_file(scanner *s, candidate file) {
    hri_text text = {0};
    struct stat facts;
    hri_path folder;
    hri_path_folder(&folder, file.path);
    const bool is_read = hri_file_read_path(file.path, HRI_MAX_SOURCE_SIZE, &text, &facts);
    /* A NUL hides from us what follows it, as in UTF-16. */
    s->headers->is_unsure |= !is_read || strlen(text.data) < text.size;
    hr_status status =
        is_read && file.is_watched ? record_file(s, &file, &text, &facts) : text.status;
    bool is_scanned = false;
    /* A system header's includes matter only if a folder of the user's could shadow them. */
    if (status == HR_OK && is_read && (file.is_users || s->source->folders.count))
        status = is_first_visit(s, &file, folder.text, &facts, &is_scanned);
    if (is_scanned) {
        hri_encoding_tidy(&text);
        status = scan_text(s, text.data, folder.text, file.is_users);
    }
    hri_text_free(&text);
    return status;
}

static hr_status scan_all(scanner *s) {
    const hri_source *source = s->source;
    const char *folder = source->folder.text;
    for (size_t i = 0; i < source->macros.count; i++) {
        const char *value = strchrnul(source->macros.items[i], '=');
        note_value(s, (hri_directive){.token = hri_lex(value + (*value == '='))}, folder);
        HRI_TRY(scan_text(s, value, folder, true));
    }
    for (size_t i = 0; i < source->pre_includes.count; i++)
        HRI_TRY(look_up(s, source->pre_includes.items[i], ".", true));
    HRI_TRY(scan_text(s, source->text, folder, true));
    for (size_t files = 0, strings = 0;;) {
        if (files < s->queue.count) {
            HRI_TRY(scan_file(s, s->queue.items[files++]));
        } else if (s->has_computed && strings < s->strings.count) {
            HRI_TRY(look_up(s, s->strings.items[strings], s->strings.items[strings + 1], true));
            strings += 2;
        } else {
            return HR_OK;
        }
    }
}

hr_status hri_source_scan(const hri_source *source, const hri_strings *system_folders,
                          hri_headers **headers) {
    scanner s = {.source = source, .system_folders = system_folders};
    HRI_TRY(hri_headers_new(&s.headers));
    const hr_status status = scan_all(&s);
    if (status == HR_OK)
        *headers = s.headers;
    else
        hri_release(s.headers);
    free(s.queue.items);
    hri_map_free(&s.seen);
    hri_strings_free(&s.keys);
    hri_strings_free(&s.strings);
    return status;
}
