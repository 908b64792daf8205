/* printf and assert. */
#include <stdio.h>

#include "backend/cpu/ptx/ir/numbers.h"
#include "backend/cpu/ptx/run/block.h"
#include "base/text.h"

enum { MAX_FIELD = 4096 };

/* One thread's call. */
typedef struct printer {
    ptx_block *block;
    const ptx_instruction *at;
    uint32_t thread;
    uint64_t arguments; /* the address of the next */
    uint32_t count;
    bool has_faulted;
    hri_text *output;
} printer;

static uint64_t fetch(printer *p, uint64_t address, uint32_t size) {
    uint64_t value = 0;
    p->has_faulted =
        p->has_faulted || !hri_ptx_fetch(p->block, p->at, p->thread, address, size, &value);
    return value;
}

static uint64_t next_argument(printer *p, uint32_t size) {
    p->arguments = ptx_round_up(p->arguments, size) + size;
    p->count++;
    return fetch(p, p->arguments - size, size);
}

static hri_text fetch_string(printer *p, uint64_t address, size_t limit) {
    hri_text text = {0};
    if (!address) hri_text_add(&text, "(null)");
    for (size_t i = 0; address && i < limit; i++) {
        const char c = (char)fetch(p, address + i, 1);
        if (!c) break;
        hri_text_append(&text, &c, 1);
    }
    if (text.status != HR_OK) p->output->status = text.status;
    return text;
}

/* Reads a width or a precision. */
static int read_field(printer *p, const char **cursor) {
    long value;
    if (**cursor == '*') {
        value = (int32_t)next_argument(p, 4);
        ++*cursor;
    } else {
        for (value = 0; **cursor >= '0' && **cursor <= '9'; ++*cursor)
            value = value > MAX_FIELD ? value : value * 10 + (**cursor - '0');
    }
    return (int)(value > MAX_FIELD ? MAX_FIELD : value < -MAX_FIELD ? -MAX_FIELD : value);
}

typedef struct conversion {
    char flags[6], letter;
    int width, precision;
    unsigned bits; /* of an integer */
} conversion;

static conversion read_conversion(printer *p, const char **cursor) {
    conversion c = {.precision = -1, .bits = 32};
    for (size_t count = 0; **cursor && strchr("-+ #0", **cursor); ++*cursor)
        if (!strchr(c.flags, **cursor)) c.flags[count++] = **cursor;
    c.width = read_field(p, cursor);
    if (**cursor == '.') {
        ++*cursor;
        c.precision = read_field(p, cursor);
    }
    for (; **cursor && strchr("hlLjzt", **cursor); ++*cursor)
        c.bits = **cursor != 'h' ? 64 : c.bits == 32 ? 16 : 8;
    c.letter = **cursor;
    *cursor += c.letter != '\0';
    return c;
}

/* The host's format is built from the parts of the kernel's that have been checked. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
static bool print_conversion(printer *p, conversion c) {
    const bool is_integer = c.letter && strchr("diouxX", c.letter);
    const int left_width = strchr(c.flags, '-') ? -abs(c.width) : c.width;
    char format[16];
    snprintf(format, sizeof format, "%%%s*.*%s%c", c.flags, is_integer ? "ll" : "", c.letter);
    if (is_integer) {
        const u64 raised = next_argument(p, c.bits == 64 ? 8 : 4) << (64 - c.bits);
        const u64 value =
            strchr("di", c.letter) ? (u64)((s64)raised >> (64 - c.bits)) : raised >> (64 - c.bits);
        hri_text_format(p->output, format, c.width, c.precision, (unsigned long long)value);
    } else if (c.letter && strchr("aAeEfFgG", c.letter)) {
        hri_text_format(p->output, format, c.width, c.precision, as_f64(next_argument(p, 8)));
    } else if (c.letter == 's') {
        hri_text string =
            fetch_string(p, next_argument(p, 8), c.precision < 0 ? SIZE_MAX : (size_t)c.precision);
        hri_text_format(p->output, "%*s", left_width, hri_text_string(&string));
        hri_text_free(&string);
    } else if (c.letter == 'c') {
        hri_text_format(p->output, "%*c", left_width, (int)(next_argument(p, 4) & 0xff));
    } else if (c.letter == 'p') {
        hri_text_format(p->output, "%*p", left_width, (void *)(uintptr_t)next_argument(p, 8));
    } else if (c.letter == '%') {
        hri_text_add(p->output, "%");
    } else {
        return false;
    }
    return true;
}
#pragma GCC diagnostic pop

/* What is no conversion, %n included, is printed as it stands. */
static void print(printer *p, uint64_t format_address) {
    hri_text format = fetch_string(p, format_address, SIZE_MAX);
    for (const char *cursor = hri_text_string(&format); *cursor && !p->has_faulted;) {
        const char *start = cursor++;
        if (*start != '%' || !print_conversion(p, read_conversion(p, &cursor)))
            hri_text_append(p->output, start, (size_t)(cursor - start));
    }
    hri_text_free(&format);
}

static uint64_t argument(const printer *p, int which) {
    return ptx_get(ptx_source(p->block, p->at, which), p->thread);
}

/* A GPU's buffer holds a record for each call, and loses what does not fit. */
static bool has_room(ptx_run *run) {
    enum { RECORD_BYTES = 256 };
    const size_t limit = run->limits[HR_LIMIT_PRINTF_SIZE];
    const size_t before = atomic_fetch_add(&run->printed, RECORD_BYTES);
    if (before + RECORD_BYTES <= limit) return true;
    if (before <= limit)
        fprintf(stderr,
                "headrace: kernel `%s` prints more than a GPU's buffer of %zu bytes holds, and the "
                "rest is lost; raise the device's limits.printf_size\n",
                run->name, limit);
    return false;
}

bool hri_ptx_run_printf(ptx_block *block, const ptx_instruction *at) {
    const ptx_register *result = hri_ptx_open_result(block, at);
    hri_text output = {0};
    printer p = {.block = block, .at = at, .output = &output};
    size_t sound_size = 0;
    PTX_EACH_THREAD (block, thread) {
        p.thread = thread;
        p.arguments = argument(&p, 1);
        p.count = argument(&p, 0) ? 0 : UINT32_MAX;
        if (!p.count) print(&p, argument(&p, 0));
        if (!p.has_faulted && has_room(block->run)) sound_size = output.size;
        ptx_set(result, thread, p.count);
    }
    fwrite(hri_text_string(&output), 1, sound_size, stdout);
    fflush(stdout);
    const hr_status status = output.status;
    if (status != HR_OK) hri_ptx_fail_run(block->run, status);
    hri_text_free(&output);
    return status == HR_OK && !p.has_faulted;
}

bool hri_ptx_run_assert(ptx_block *block, const ptx_instruction *at) {
    hri_text unused = {0};
    printer p = {.block = block, .at = at, .thread = ptx_first_thread(block), .output = &unused};
    hri_text condition = fetch_string(&p, argument(&p, 0), 300);
    hri_text file = fetch_string(&p, argument(&p, 1), 300);
    hri_ptx_fault(block, at, p.thread, "the assertion `%s` failed (%s:%u)",
                  hri_text_string(&condition), hri_text_string(&file), (unsigned)argument(&p, 2));
    hri_text_free(&condition);
    hri_text_free(&file);
    return false;
}
