#include "compile/image/statements.h"

hri_statement hri_statements_of(const hri_item *function) {
    hri_statement statement = {.lexer = {function->body, function->body, .end = function->end}};
    hri_ptx_advance(&statement.lexer);
    return statement;
}

/* A .loc ends with its line, and any other directive with a semicolon. */
static void pass_directive(hri_statement *self) {
    ptx_lexer *lexer = &self->lexer;
    const char *line_end = strchrnul(lexer->token.name.text, '\n');
    if (!hri_ptx_accept_dotted(lexer, "loc")) {
        hri_ptx_skip_past(lexer, ';');
        return;
    }
    self->file = (uint32_t)hri_ptx_advance(lexer).bits;
    self->line = (uint32_t)hri_ptx_advance(lexer).bits;
    while (lexer->token.kind != TOKEN_END && lexer->token.name.text < line_end)
        hri_ptx_advance(lexer);
}

static ptx_name through(const char *start, ptx_token last) {
    return (ptx_name){start, (int)(last.name.text + last.name.size - start)};
}

bool hri_statement_next(hri_statement *self) {
    ptx_lexer *lexer = &self->lexer;
    while (lexer->token.kind != TOKEN_WORD && lexer->token.kind != '@') {
        if (lexer->token.kind == TOKEN_END) return false;
        if (lexer->token.kind == TOKEN_DOTTED)
            pass_directive(self);
        else
            hri_ptx_advance(lexer);
    }
    self->start = lexer->token.name.text;
    self->label = self->guard = self->opcode = self->modifiers = (ptx_name){self->start, 0};
    if (hri_ptx_accept(lexer, '@')) {
        hri_ptx_accept(lexer, '!');
        self->guard = through(self->start, hri_ptx_expect(lexer, TOKEN_WORD));
    }
    const ptx_name word = hri_ptx_expect(lexer, TOKEN_WORD).name;
    if (hri_ptx_accept(lexer, ':')) {
        self->label = word;
        return true;
    }
    self->opcode = word;
    while (lexer->token.kind == TOKEN_DOTTED)
        self->modifiers = through(word.text + word.size, hri_ptx_advance(lexer));
    self->operands = *lexer;
    hri_ptx_skip_past(lexer, ';');
    return lexer->status == HR_OK;
}

const char *hri_find_modifier(const hri_statement *statement, const char *words) {
    const char *at = statement->modifiers.text, *end = at + statement->modifiers.size;
    for (; at < end; at++)
        if (*at == '.' &&
            hri_ptx_word_index((ptx_name){at + 1, (int)strcspn(at + 1, ".:; \t\n")}, words) >= 0)
            return at;
    return NULL;
}

hri_text *hri_rewrite_at(hri_rewriter *rewriter, const char *at, size_t removed) {
    hri_text_append(&rewriter->out, rewriter->rest, (size_t)(at - rewriter->rest));
    rewriter->rest = at + removed;
    return &rewriter->out;
}

hr_status hri_rewrite_finish(hri_rewriter *rewriter, hri_text *text) {
    hri_text_add(&rewriter->out, rewriter->rest);
    hri_text_free(text);
    *text = rewriter->out;
    return text->status;
}
