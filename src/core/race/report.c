/* Saying what raced with what. */
#include <stdio.h>
#include <string.h>

#include "core/memory/buffer.h"
#include "core/race/access.h"

static _Thread_local hri_origin origin;

void hr_check_set_origin(const char *file, int line) {
    origin = (hri_origin){file, line};
}

void hri_describe_deed(hri_deed *deed, const hri_command *command, const hri_operand *operand) {
    const char *name = command->kind == HRI_COMMAND_KERNEL ? command->kernel.name : "";
    const size_t length = strnlen(name, sizeof deed->kernel - 1);
    deed->origin = origin;
    deed->kind = command->kind;
    deed->parameter = operand->parameter;
    deed->is_written = operand->is_written;
    memcpy(deed->kernel, name, length);
    deed->kernel[length] = '\0';
}

typedef struct phrase {
    char text[640];
} phrase;

#define PHRASE(...)                                               \
    __extension__({                                               \
        phrase written;                                           \
        snprintf(written.text, sizeof written.text, __VA_ARGS__); \
        written;                                                  \
    })

static phrase name_stream(const void *native) {
    if (native == HR_STREAM_LEGACY) return PHRASE("the default stream");
    if (native == HR_STREAM_PER_THREAD) return PHRASE("a thread's default stream");
    return PHRASE("stream %p", native);
}

static phrase name_deed(const hri_deed *deed) {
    const phrase doer = deed->kind == HRI_COMMAND_KERNEL
                            ? PHRASE("%s argument %u", deed->kernel, deed->parameter + 1)
                            : PHRASE("a %s", deed->kind == HRI_COMMAND_FILL ? "fill" : "copy");
    const phrase where = deed->origin.file
                             ? PHRASE(", at %.400s:%d", deed->origin.file, deed->origin.line)
                             : PHRASE("%s", "");
    return PHRASE("%.100s %s them on %.40s%.420s", doer.text, deed->is_written ? "writes" : "reads",
                  name_stream(deed->stream).text, where.text);
}

static phrase name_bytes(const hri_footprint *earlier, const hri_operand *operand) {
    const uintptr_t begin = earlier->begin > operand->begin ? earlier->begin : operand->begin;
    const uintptr_t end = earlier->end < operand->end ? earlier->end : operand->end;
    if (!operand->buffer)
        return PHRASE("the %zu bytes at %p", (size_t)(end - begin), (void *)begin);
    const hri_allocation *allocation = operand->buffer->allocation;
    const uintptr_t base = (uintptr_t)allocation->whole.address;
    return PHRASE("bytes %zu to %zu of the buffer at %p (%zu bytes of %s)", (size_t)(begin - base),
                  (size_t)(end - base), (void *)base, allocation->whole.size,
                  hri_name_place(allocation->place).text);
}

hr_status hri_report_race(const hri_access *earlier, const hri_deed *later,
                          const hri_operand *operand) {
    return hri_fail(
        HR_ERROR_RACE,
        "a race within %s:\n  earlier, %s\n  now, %s\nMake %s wait for %s first, by "
        "Stream.wait or hr_stream_wait_stream; the check does not see another library's waits and "
        "syncs. Or make a parameter that is only read const, pass only the slice that is used, or "
        "mark sharing that is meant with allow_races.",
        name_bytes(&earlier->footprint, operand).text, name_deed(&earlier->deed).text,
        name_deed(later).text, name_stream(later->stream).text,
        name_stream(earlier->deed.stream).text);
}
