#include "compile/cache/headers.h"

#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/map.h"
#include "compile/lexer.h"

enum { MOST_FILES = 20000 };

typedef enum file_state { ABSENT, SETTLED, RECENT } file_state;

typedef struct header {
    const char *path;
    bool is_users;   /* its own includes are all watched */
    bool is_watched; /* it goes into the record */
} header;

typedef struct scanner {
    const hri_header_search *search;
    hri_headers *headers;
    hri_strings *guesses;
    HRI_VECTOR(header) queue;
    hri_map seen;
    hri_strings keys; /* of `seen` */
} scanner;

static hri_digest stamp_of(const struct stat *facts) {
    const int64_t parts[] = {(int64_t)facts->st_ino, facts->st_size,        facts->st_mtim.tv_sec,
                             facts->st_mtim.tv_nsec, facts->st_ctim.tv_sec, facts->st_ctim.tv_nsec};
    return hri_hash(parts, sizeof parts);
}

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
static hr_status record_absence(scanner *s, hri_path *path) {
    struct stat facts;
    for (char *slash = strrchr(path->text, '/'); slash && slash != path->text;
         slash = strrchr(path->text, '/')) {
        *slash = '\0';
        if (stat(path->text, &facts) != 0) continue;
        *slash = '/';
        break;
    }
    const char *absent;
    HRI_TRY(visit(s, "-", path->text, &absent));
    if (!absent) return HR_OK;
    hri_put_string(&s->headers->record, absent);
    hri_put_number(&s->headers->record, ABSENT);
    return HR_OK;
}

static hr_status look_in(scanner *s, const char *folder, const char *name, header role) {
    hri_path path;
    if (!hri_path_format(&path, "%s%s%s", folder, *folder ? "/" : "", name)) return HR_OK;
    const char *tag = role.is_watched ? "w" : "s";
    HRI_TRY(visit(s, role.is_users ? "u" : tag, path.text, &role.path));
    if (!role.path) return HR_OK;
    struct stat facts;
    if (stat(path.text, &facts) != 0) return role.is_watched ? record_absence(s, &path) : HR_OK;
    if (S_ISDIR(facts.st_mode)) return HR_OK;
    if (s->queue.count < MOST_FILES) return HRI_PUSH(&s->queue, role);
    s->headers->is_unsure = true;
    return HR_OK;
}

static hr_status note_include(scanner *s, const char *name, const char *beside) {
    const hri_strings *folders = &s->search->user_folders;
    hri_path path;
    bool is_found = false;
    for (size_t i = !beside; i <= folders->count && !is_found; i++) {
        const char *folder = i ? folders->items[i - 1] : beside;
        is_found = hri_path_format(&path, "%s/%s", name[0] == '/' ? "" : folder, name) &&
                   access(path.text, F_OK) == 0;
    }
    hri_strings_add(&s->headers->includes, name);
    hri_strings_add(&s->headers->includes, is_found ? path.text : "");
    return s->headers->includes.status;
}

/* `beside` is the folder of the including file for a quoted name, and otherwise NULL. */
static hr_status look_up(scanner *s, const char *name, const char *beside, bool is_users) {
    const hri_header_search *search = s->search;
    const header local = {.is_users = is_users, .is_watched = is_users};
    const header users = {.is_users = true, .is_watched = true};
    if (is_users) HRI_TRY(note_include(s, name, beside));
    if (name[0] == '/') return look_in(s, "", name, local);
    if (beside) HRI_TRY(look_in(s, beside, name, local));
    if (beside && is_users) HRI_TRY(look_in(s, search->source_folder, name, users));
    for (size_t i = 0; i < search->user_folders.count; i++)
        HRI_TRY(look_in(s, search->user_folders.items[i], name, users));
    for (size_t i = 0; i < search->system_folders.count; i++)
        HRI_TRY(
            look_in(s, search->system_folders.items[i], name, (header){.is_watched = is_users}));
    return HR_OK;
}

static hr_status read_include(scanner *s, const hri_lexer *token, const char *folder,
                              bool is_users) {
    const bool is_quoted = token->text[0] == '"';
    if (!is_quoted && token->text[0] != '<') {
        s->headers->is_unsure |= is_users;
        return HR_OK;
    }
    const char *start = token->text + 1;
    size_t length = 0;
    while (length < PATH_MAX && !strchr(is_quoted ? "\"\n" : ">\n", start[length]))
        length++;
    hri_path name;
    if (!length || !hri_path_format(&name, "%.*s", (int)length, start)) return HR_OK;
    return look_up(s, name.text, is_quoted ? folder : NULL, is_users);
}

static hr_status scan_text(scanner *s, const char *text, const char *folder, bool is_users) {
    for (hri_lexer token = hri_lex(text); token.kind != HRI_TOKEN_END;) {
        const hri_lexer first = token;
        hri_lex_next(&token);
        bool names_file = false;
        if (first.starts_line && hri_lex_is(&first, "#"))
            names_file = hri_lex_accept(&token, "include") || hri_lex_accept(&token, "embed") ||
                         hri_lex_accept(&token, "include_next") || hri_lex_accept(&token, "import");
        else if (hri_starts_with(first.text, "__has_include"))
            names_file = hri_lex_accept(&token, "(");
        else if (hri_lex_is(&first, "__DATE__") || hri_lex_is(&first, "__TIME__") ||
                 hri_lex_is(&first, "__TIMESTAMP__"))
            s->headers->is_unsure |= is_users;
        if (names_file) HRI_TRY(read_include(s, &token, folder, is_users));
    }
    return HR_OK;
}

/* A second write within one tick of the file system's clock leaves the times as they were. */
static void record_file(scanner *s, const char *path, const hri_text *text,
                        const struct stat *facts) {
    enum { COARSEST_TICK = 2 };
    hri_text *record = &s->headers->record;
    hri_put_string(record, path);
    hri_put_number(record, time(NULL) - facts->st_ctime > COARSEST_TICK ? SETTLED : RECENT);
    hri_put_digest(record, stamp_of(facts));
    hri_put_digest(record, hri_hash(text->data, text->size));
}

/* One file has many paths, endlessly many if headers include each other through "..". */
static hr_status is_first_visit(scanner *s, const header *file, const char *folder,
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

static hr_status scan_file(scanner *s, header file) {
    hri_text text = {0};
    struct stat facts;
    hri_path folder;
    hri_path_folder(&folder, file.path);
    const bool is_read = hri_file_read_path(file.path, HRI_MAX_SOURCE_SIZE, &text, &facts);
    s->headers->is_unsure |= !is_read;
    if (is_read && file.is_watched) record_file(s, file.path, &text, &facts);
    hr_status status = text.status;
    bool is_scanned = false;
    /* A system header's includes matter only if a folder of the user's could shadow them. */
    if (is_read && (file.is_users || s->search->user_folders.count))
        status = is_first_visit(s, &file, folder.text, &facts, &is_scanned);
    if (is_scanned && file.is_users) hri_guess_kernels(text.data, s->guesses);
    if (is_scanned) status = scan_text(s, text.data, folder.text, file.is_users);
    hri_text_free(&text);
    return status;
}

static hr_status scan_all(scanner *s, const char *source) {
    const hri_header_search *search = s->search;
    for (size_t i = 0; i < search->macros.count; i++)
        HRI_TRY(scan_text(s, search->macros.items[i], search->source_folder, true));
    for (size_t i = 0; i < search->pre_includes.count; i++)
        HRI_TRY(look_up(s, search->pre_includes.items[i], ".", true));
    HRI_TRY(scan_text(s, source, search->source_folder, true));
    for (size_t i = 0; i < s->queue.count; i++)
        HRI_TRY(scan_file(s, s->queue.items[i]));
    return s->headers->record.status;
}

hr_status hri_headers_scan(const char *source, const hri_header_search *search,
                           hri_headers *headers, hri_strings *guesses) {
    scanner s = {.search = search, .headers = headers, .guesses = guesses};
    const hr_status status = scan_all(&s, source);
    free(s.queue.items);
    hri_map_free(&s.seen);
    hri_strings_free(&s.keys);
    return status;
}

static bool has_contents(const char *path, hri_digest contents) {
    hri_text text = {0};
    struct stat facts;
    const bool is_same = hri_file_read_path(path, HRI_MAX_SOURCE_SIZE, &text, &facts) &&
                         hri_digest_equal(hri_hash(text.data, text.size), contents);
    hri_text_free(&text);
    return is_same;
}

bool hri_headers_are_current(hri_reader record) {
    while (record.left && !record.is_bad) {
        const char *path = hri_get_string(&record);
        const file_state state = (file_state)hri_get_number(&record, RECENT);
        struct stat facts;
        if ((stat(path, &facts) == 0) != (state != ABSENT)) return false;
        if (state == ABSENT) continue;
        const hri_digest stamp = hri_get_digest(&record), contents = hri_get_digest(&record);
        const bool is_untouched = state == SETTLED && hri_digest_equal(stamp, stamp_of(&facts));
        if (!is_untouched && !has_contents(path, contents)) return false;
    }
    return !record.is_bad;
}
