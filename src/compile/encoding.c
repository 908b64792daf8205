#include "compile/encoding.h"

#include <errno.h>
#include <iconv.h>

#include "compile/lexer.h"

bool hri_encoding_tidy(hri_text *text) {
    if (!text->data) return false;
    bool is_changed = hri_starts_with(text->data, "\xef\xbb\xbf");
    if (is_changed) {
        text->size -= 3;
        memmove(text->data, text->data + 3, text->size + 1);
    }
    if (strlen(text->data) < text->size) return is_changed;
    for (char *at = strchr(text->data, '\r'); at; at = strchr(at + 1, '\r')) {
        if (at[1] == '\n') continue;
        *at = '\n';
        is_changed = true;
    }
    return is_changed;
}

hr_status hri_encoding_refuse_wide(const char *path, const hri_text *text) {
    const char *start = hri_text_string(text);
    if (strlen(start) == text->size && !hri_starts_with(start, "\xff\xfe") &&
        !hri_starts_with(start, "\xfe\xff"))
        return HR_OK;
    return hri_fail(HR_ERROR_INVALID, "%s is UTF-16, or is not text; save it as UTF-8", path);
}

static bool is_utf8(const hri_text *text) {
    iconv_t reader = iconv_open("UTF-8", "UTF-8");
    if ((intptr_t)reader == -1) return false;
    char copy[4096], *in = text->data;
    size_t left = text->size, result;
    do {
        char *out = copy;
        result = iconv(reader, &in, &left, &out, &(size_t){sizeof copy});
    } while (result == SIZE_MAX && errno == E2BIG);
    iconv_close(reader);
    return !left;
}

/* In the comments between two tokens: the first backslash that follows a byte outside ASCII, and
 * joins to its comment a line that is more than a comment. */
static const char *find_swallower(const char *at, const char *end) {
    bool is_in_comment = false;
    for (; at < end; at++) {
        if (!is_in_comment && hri_starts_with(at, "/*")) {
            at = strstr(at + 2, "*/");
            if (!at++) return NULL;
        } else if (at[0] == '\\' && is_in_comment) {
            const char *line_end = at + 1 + strspn(at + 1, " \t\r");
            if (*line_end != '\n') continue;
            const char *next = line_end + 1 + strspn(line_end + 1, " \t\r");
            if (at[-1] & 0x80 && *next && *next != '\n' && !hri_starts_with(next, "//")) return at;
            at = line_end;
        } else {
            is_in_comment = at[0] != '\n' && (is_in_comment || hri_starts_with(at, "//"));
        }
    }
    return NULL;
}

hr_status hri_encoding_check_comments(const char *path, const hri_text *text) {
    const char *start = hri_text_string(text), *gap = start, *found = NULL;
    if (is_utf8(text)) return HR_OK;
    for (hri_lexer token = hri_lex(start); !found && *gap; hri_lex_next(&token)) {
        found = find_swallower(gap, token.text);
        gap = token.text + token.length;
    }
    if (!found) return HR_OK;
    size_t line = 1;
    for (; start < found; start++)
        line += *start == '\n';
    return hri_fail(HR_ERROR_INVALID,
                    "%s:%zu: the comment is not UTF-8, and its last character ends in the byte of "
                    "a backslash, as some do in Shift-JIS and Big5. The compiler would drop the "
                    "next line. Save the file as UTF-8",
                    path, line);
}
