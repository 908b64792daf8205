#include "compile/image/statements.h"

hri_statement hri_statements_of(const hri_item *function) {
    hri_statement statement = {.lexer = {function->body, function->body, .end = function->end}};
    hri_ptx_advance(&statement.lexer);
    return statement;
}

static bool take_position(hri_statement *self) {
    const uint64_t file = hri_ptx_advance(&self->lexer).bits,
                   line = hri_ptx_advance(&self->lexer).bits;
    if (file >= self->file_count || !self->is_users[file] || !line) return false;
    self->file = (uint32_t)file;
    self->line = (uint32_t)line;
    return true;
}

/* A .loc ends with its line, and any other directive with a semicolon. */
static void pass_directive(hri_statement *self) {
    ptx_lexer *lexer = &self->lexer;
    const char *line_end = strchrnul(lexer->token.name.text, '\n');
    if (!hri_ptx_accept_dotted(lexer, "loc")) {
        hri_ptx_skip_past(lexer, ';');
        return;
    }
    bool is_found = take_position(self);
    while (lexer->token.kind != TOKEN_END && lexer->token.name.text < line_end)
        if (ptx_is(hri_ptx_advance(lexer).name, "inlined_at") && !is_found)
            is_found = take_position(self);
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

size_t hri_read_operands(const hri_statement *statement,
                         hri_ptx_operand operands[HRI_MAX_OPERANDS]) {
    ptx_lexer lexer = statement->operands;
    size_t count = 0;
    int depth = 0, sign = 1;
    for (bool starts = true; lexer.token.kind != ';' && lexer.token.kind != TOKEN_END;) {
        const ptx_token token = hri_ptx_advance(&lexer);
        const bool opens = token.kind == '[' || token.kind == '{' || token.kind == '(';
        if (starts && count < HRI_MAX_OPERANDS)
            operands[count++] = (hri_ptx_operand){opens ? token.kind : 0, .start = token.name.text};
        hri_ptx_operand *last = &operands[count - 1];
        depth += opens - (token.kind == ']' || token.kind == '}' || token.kind == ')');
        starts = !depth && token.kind == ',';
        if (!starts) last->end = token.name.text + token.name.size;
        if (token.kind == TOKEN_WORD && !last->name.size) last->name = token.name;
        if (token.kind == TOKEN_INTEGER)
            last->number = (int64_t)((uint64_t)last->number + (uint64_t)sign * token.bits);
        sign = token.kind == '-' ? -1 : 1;
    }
    return count;
}

bool hri_next_name(const hri_ptx_operand *operand, ptx_name *name) {
    const char *from = name->text ? name->text + name->size : operand->start;
    ptx_lexer lexer = {from, from, .end = operand->end};
    for (hri_ptx_advance(&lexer); lexer.token.kind != TOKEN_END; hri_ptx_advance(&lexer)) {
        *name = lexer.token.name;
        if (name->text >= operand->end) break;
        if (lexer.token.kind == TOKEN_WORD) return true;
    }
    return false;
}

unsigned hri_element_size(const hri_statement *statement) {
    static const char *const types[] = {"b8 u8 s8", "b16 u16 s16 f16 bf16",
                                        "b32 u32 s32 f32 f16x2 bf16x2", "b64 u64 s64 f64", "b128"};
    for (unsigned i = 0; i < HRI_COUNT(types); i++)
        if (hri_find_modifier(statement, types[i])) return 1u << i;
    return 0;
}

unsigned hri_element_count(const hri_statement *statement) {
    const char *vector = hri_find_modifier(statement, "v2 v4 v8");
    return vector ? (unsigned)(vector[2] - '0') : 1;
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
