#include "base/ptx_lexer.h"

#include <errno.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

int hri_ptx_word_index(ptx_name name, const char *words) {
    for (int index = 0; *words; index++) {
        const size_t size = strcspn(words, " ");
        if (size == (size_t)name.size && memcmp(words, name.text, size) == 0) return index;
        words += size + (words[size] == ' ');
    }
    return -1;
}

bool hri_ptx_check(ptx_lexer *lexer, hr_status status) {
    if (lexer->status == HR_OK) lexer->status = status;
    if (lexer->status != HR_OK) lexer->token.kind = TOKEN_END;
    return lexer->status == HR_OK;
}

void hri_ptx_malformed(ptx_lexer *lexer, const char *format, ...) {
    if (lexer->status != HR_OK) return;
    char reason[640];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    unsigned line = 1;
    for (const char *at = lexer->start; at < lexer->token.name.text; at++)
        line += *at == '\n';
    hri_ptx_check(lexer, hri_fail(HR_ERROR_COMPILE, "line %u of the PTX: %s", line, reason));
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_word_character(char c) {
    return ((c | 32) >= 'a' && (c | 32) <= 'z') || is_digit(c) || c == '_' || c == '$';
}

static const char *skip_space(const char *at, const char *end) {
    while (at < end) {
        const bool is_line = at[0] == '/' && at[1] == '/';
        if (is_line || (at[0] == '/' && at[1] == '*')) {
            const size_t size = is_line ? 1 : 2;
            const char *close = memmem(at + 2, (size_t)(end - at - 2), is_line ? "\n" : "*/", size);
            at = close ? close + size : end;
        } else if ((unsigned char)*at <= ' ') {
            at++;
        } else {
            break;
        }
    }
    return at;
}

/* The program's locale may have another decimal point. */
static const char *scan_decimal_float(ptx_lexer *lexer, const char *at) {
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) {
        hri_ptx_check(lexer, hri_fail(HR_ERROR_OUT_OF_MEMORY, "out of host memory for a locale"));
        return at;
    }
    char *after;
    const double value = strtod_l(at, &after, plain);
    freelocale(plain);
    lexer->token.kind = TOKEN_DOUBLE;
    memcpy(&lexer->token.bits, &value, sizeof value);
    return after;
}

static const char *scan_number(ptx_lexer *lexer, const char *at) {
    const int mark = at[0] == '0' ? at[1] | 32 : 0;
    const char after_digits = at[strspn(at, "0123456789")];
    if (after_digits == '.' || (after_digits | 32) == 'e') return scan_decimal_float(lexer, at);

    const bool is_float = mark == 'f' || mark == 'd';
    const char *digits = is_float || mark == 'b' ? at + 2 : at;
    char *after;
    errno = 0;
    lexer->token.kind = mark == 'f' ? TOKEN_FLOAT : mark == 'd' ? TOKEN_DOUBLE : TOKEN_INTEGER;
    lexer->token.bits = strtoull(digits, &after, is_float ? 16 : mark == 'b' ? 2 : 0);
    if (errno || (is_float && after - digits != (mark == 'f' ? 8 : 16)))
        hri_ptx_malformed(lexer, "a number is malformed or too large");
    return after + (*after == 'U');
}

static const char *scan_string(ptx_lexer *lexer, const char *at) {
    while (at < lexer->end && *at != '"')
        at += *at == '\\' && at + 1 < lexer->end ? 2 : 1;
    if (at == lexer->end) hri_ptx_malformed(lexer, "a string has no closing quote");
    return at;
}

static void scan(ptx_lexer *lexer) {
    ptx_token *token = &lexer->token;
    const char *at = skip_space(lexer->cursor, lexer->end);
    *token = (ptx_token){.kind = (unsigned char)*at, .name = {at, 0}};
    if (at == lexer->end) {
        token->kind = TOKEN_END;
    } else if (is_digit(*at)) {
        at = scan_number(lexer, at);
    } else if (*at == '"') {
        token->kind = TOKEN_STRING;
        at = scan_string(lexer, ++token->name.text);
    } else if (is_word_character(*at) || ((*at == '%' || *at == '.') && is_word_character(at[1]))) {
        const bool is_dotted = *at++ == '.';
        token->kind = is_dotted ? TOKEN_DOTTED : TOKEN_WORD;
        token->name.text += is_dotted;
        while (is_word_character(*at) || (is_dotted && at[0] == ':' && at[1] == ':'))
            at += *at == ':' ? 2 : 1;
    } else {
        at++;
    }
    token->name.size = (int)(at - token->name.text);
    lexer->cursor = at + (token->kind == TOKEN_STRING);
}

ptx_token hri_ptx_advance(ptx_lexer *lexer) {
    const ptx_token token = lexer->token;
    if (lexer->status == HR_OK) scan(lexer);
    return token;
}

bool hri_ptx_accept(ptx_lexer *lexer, int kind) {
    if (lexer->token.kind != kind) return false;
    hri_ptx_advance(lexer);
    return true;
}

bool hri_ptx_accept_dotted(ptx_lexer *lexer, const char *name) {
    return ptx_is(lexer->token.name, name) && hri_ptx_accept(lexer, TOKEN_DOTTED);
}

ptx_token hri_ptx_expect(ptx_lexer *lexer, int kind) {
    static const char *const names[] = {"the end",  "a name",   "a directive", "an integer",
                                        "a number", "a number", "a string"};
    if (lexer->token.kind != kind) {
        const char mark[] = {'`', (char)kind, '`', '\0'};
        const char *wanted = kind <= TOKEN_STRING ? names[kind] : mark;
        if (lexer->token.kind == TOKEN_END)
            hri_ptx_malformed(lexer, "expected %s, but the text ends", wanted);
        else
            hri_ptx_malformed(lexer, "expected %s, not `%.*s`", wanted,
                              PTX_SHOW(lexer->token.name));
    }
    return hri_ptx_advance(lexer);
}

uint64_t hri_ptx_expect_integer(ptx_lexer *lexer, uint64_t largest, const char *what) {
    const uint64_t value = hri_ptx_expect(lexer, TOKEN_INTEGER).bits;
    if (value > largest)
        hri_ptx_malformed(lexer, "%s is over the limit of %llu", what, (unsigned long long)largest);
    return lexer->status == HR_OK ? value : 0;
}

void hri_ptx_skip_past(ptx_lexer *lexer, int kind) {
    while (lexer->token.kind != kind && lexer->token.kind != TOKEN_END)
        hri_ptx_advance(lexer);
    hri_ptx_expect(lexer, kind);
}

static ptx_token read_expression(ptx_lexer *lexer, int least_precedence, int depth);

static ptx_token read_factor(ptx_lexer *lexer, int depth) {
    if (depth > PTX_MAX_NESTING) hri_ptx_malformed(lexer, "an expression is nested too deeply");
    const int kind = lexer->token.kind;
    if (kind == TOKEN_FLOAT || kind == TOKEN_DOUBLE) return hri_ptx_advance(lexer);
    if (hri_ptx_accept(lexer, '(')) {
        const ptx_token inner = read_expression(lexer, 1, depth + 1);
        hri_ptx_expect(lexer, ')');
        return inner;
    }
    if (kind != '-' && kind != '+' && kind != '~') return hri_ptx_expect(lexer, TOKEN_INTEGER);
    hri_ptx_advance(lexer);
    ptx_token number = read_factor(lexer, depth + 1);
    if (kind == '~') number.bits = ~number.bits;
    if (kind == '-' && number.kind == TOKEN_INTEGER)
        number.bits = -number.bits;
    else if (kind == '-')
        number.bits ^= UINT64_C(1) << (number.kind == TOKEN_FLOAT ? 31 : 63);
    return number;
}

static int precedence(int kind) {
    switch (kind) {
    case '|': return 1;
    case '^': return 2;
    case '&': return 3;
    case '<':
    case '>': return 4;
    case '+':
    case '-': return 5;
    case '*': return 6;
    default: return 0;
    }
}

static uint64_t apply(int kind, uint64_t left, uint64_t right) {
    switch (kind) {
    case '|': return left | right;
    case '^': return left ^ right;
    case '&': return left & right;
    case '<': return left << (right & 63);
    case '>': return (uint64_t)((int64_t)left >> (right & 63));
    case '+': return left + right;
    case '-': return left - right;
    default: return left * right;
    }
}

static ptx_token read_expression(ptx_lexer *lexer, int least_precedence, int depth) {
    ptx_token left = read_factor(lexer, depth);
    while (left.kind == TOKEN_INTEGER && precedence(lexer->token.kind) >= least_precedence) {
        const int kind = hri_ptx_advance(lexer).kind;
        if (kind == '<' || kind == '>') hri_ptx_expect(lexer, kind);
        const ptx_token right = read_expression(lexer, precedence(kind) + 1, depth + 1);
        if (right.kind != TOKEN_INTEGER) hri_ptx_malformed(lexer, "expected an integer");
        left.bits = apply(kind, left.bits, right.bits);
    }
    return left;
}

ptx_token hri_ptx_read_constant(ptx_lexer *lexer) {
    return read_expression(lexer, 1, 0);
}

uint64_t hri_ptx_float_bits(ptx_token number, unsigned bits) {
    if (number.kind == (bits == 32 ? TOKEN_FLOAT : TOKEN_DOUBLE)) return number.bits;
    union {
        uint64_t wide_bits;
        double wide;
    } as_double = {number.bits};
    union {
        uint32_t narrow_bits;
        float narrow;
    } as_float = {(uint32_t)number.bits};
    if (number.kind == TOKEN_FLOAT) as_double.wide = as_float.narrow;
    if (number.kind == TOKEN_INTEGER) as_double.wide = (double)(int64_t)number.bits;
    as_float.narrow = (float)as_double.wide;
    return bits == 32 ? as_float.narrow_bits : as_double.wide_bits;
}

ptx_name hri_ptx_source_name(ptx_name name) {
    if (name.size < 2 || name.text[0] != '_' || name.text[1] != 'Z') return name;
    for (int end = name.size; end > name.size - 4; end--) {
        for (int start = end - 1; start > 2; start--) {
            int size = 0, at = start;
            for (int scale = 1;
                 scale < 1000 && name.text[at - 1] >= '0' && name.text[at - 1] <= '9'; scale *= 10)
                size += (name.text[--at] - '0') * scale;
            if (size == end - start && name.text[start] > '9')
                return (ptx_name){name.text + start, size};
        }
    }
    return name;
}
