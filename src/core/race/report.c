/* Saying what raced with what. */
#include <stdio.h>
#include <string.h>

#include "core/memory/buffer.h"
#include "core/race/access.h"

static _Thread_local hri_origin origin;

void hr_check_set_origin(const char *file, int line) {
    origin = (hri_origin){file, line};
}

hri_origin hri_race_origin(void) {
    return origin;
}

void hri_describe_deed(hri_deed *deed, const void *stream, const hri_act *act,
                       const hri_operand *operand) {
    const size_t length = strnlen(act->kernel, sizeof deed->kernel - 1);
    deed->origin = act->origin;
    deed->stream = stream;
    deed->node = act->node;
    deed->kind = act->kind;
    deed->parameter = operand->parameter;
    deed->is_written = operand->is_written;
    memcpy(deed->kernel, act->kernel, length);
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
    static const char *const kinds[HRI_COMMAND_WAIT + 1] = {[HRI_COMMAND_FILL] = "a fill",
                                                            [HRI_COMMAND_ALLOCATE] =
                                                                "an allocation",
                                                            [HRI_COMMAND_FREE] = "a free"};
    phrase doer = PHRASE("%s", kinds[deed->kind] ? kinds[deed->kind] : "a copy");
    phrase node = {""}, stream = {""}, where = {""};
    if (deed->kind == HRI_COMMAND_KERNEL)
        doer = PHRASE("%s argument %u", deed->kernel, deed->parameter + 1);
    if (deed->node) node = PHRASE(" in node %zu of a graph", deed->node - 1);
    if (deed->stream) stream = PHRASE(" on %.40s", name_stream(deed->stream).text);
    if (deed->origin.file) where = PHRASE(", at %.380s:%d", deed->origin.file, deed->origin.line);
    return PHRASE("%.100s %s them%.50s%.50s%.400s", doer.text,
                  deed->is_written ? "writes" : "reads", node.text, stream.text, where.text);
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

static phrase name_remedy(const hri_deed *earlier, const hri_deed *later) {
    if (!later->stream)
        return PHRASE("Make node %zu follow node %zu, by an edge or by a wait in the capture",
                      later->node - 1, earlier->node - 1);
    return PHRASE("Make %.40s wait for %.40s first, by Stream.wait or hr_stream_wait_stream; the "
                  "check does not see another library's waits and syncs",
                  name_stream(later->stream).text, name_stream(earlier->stream).text);
}

__attribute__((cold, noinline)) static hr_status
report(const hri_access *earlier, const hri_deed *later, const hri_operand *operand) {
    return hri_fail(HR_ERROR_RACE,
                    "a race within %s:\n  earlier, %s\n  now, %s\n%s.\nIf they do not race, make a "
                    "parameter that is only read const, pass only the slice that is used, or mark "
                    "what is shared on purpose with allow_races.",
                    name_bytes(&earlier->footprint, operand).text, name_deed(&earlier->deed).text,
                    name_deed(later).text, name_remedy(&earlier->deed, later).text);
}

hr_status hri_check_trees(hri_access *const trees[2], const hri_search *search, const void *stream,
                          const hri_act *act, const hri_operand *operand) {
    const hri_access *rival = hri_access_find(trees[true], search);
    if (!rival && operand->is_written) rival = hri_access_find(trees[false], search);
    if (!rival) return HR_OK;
    hri_deed deed;
    hri_describe_deed(&deed, stream, act, operand);
    return report(rival, &deed, operand);
}
