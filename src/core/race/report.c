/* Saying what raced with what. */
#include <stdio.h>
#include <string.h>

#include "core/buffer/buffer.h"
#include "core/race/access.h"

static _Thread_local hri_origin origin;

void hr_check_set_origin(const char *file, int line) {
    origin = (hri_origin){file, line};
}

hri_origin hri_race_origin(void) {
    return origin;
}

void hri_describe_accessor(hri_accessor *accessor, const void *stream, const hri_act *act,
                           const hri_operand *operand) {
    const hri_operation *op = &act->command->op;
    const char *kernel = op->kind == HR_NODE_KERNEL ? op->kernel.name : "";
    const size_t length = strnlen(kernel, sizeof accessor->kernel - 1);
    accessor->origin = act->origin;
    accessor->stream = stream;
    accessor->node = act->node;
    accessor->kind = act->command->op.kind;
    accessor->parameter = operand->parameter;
    accessor->is_written = operand->is_written;
    memcpy(accessor->kernel, kernel, length);
    accessor->kernel[length] = '\0';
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

static phrase name_accessor(const hri_accessor *accessor) {
    static const char *const kinds[HRI_GRAPH_FREE + 1] = {
        [HR_NODE_FILL] = "a fill", [HR_NODE_ALLOCATE] = "an allocation", [HR_NODE_FREE] = "a free"};
    phrase doer = PHRASE("%s", kinds[accessor->kind] ? kinds[accessor->kind] : "a copy");
    phrase node = {""}, stream = {""}, where = {""};
    if (accessor->kind == HR_NODE_KERNEL)
        doer = PHRASE("%s argument %u", accessor->kernel, accessor->parameter + 1);
    if (accessor->node) node = PHRASE(" in node %zu of a graph", accessor->node - 1);
    if (accessor->stream) stream = PHRASE(" on %.40s", name_stream(accessor->stream).text);
    if (accessor->origin.file)
        where = PHRASE(", at %.380s:%d", accessor->origin.file, accessor->origin.line);
    return PHRASE("%.100s %s them%.50s%.50s%.400s", doer.text,
                  accessor->is_written ? "writes" : "reads", node.text, stream.text, where.text);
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

static phrase name_remedy(const hri_accessor *earlier, const hri_accessor *later) {
    if (!later->stream)
        return PHRASE("Make node %zu follow node %zu, by an edge or by a wait in the capture",
                      later->node - 1, earlier->node - 1);
    return PHRASE("Make %.40s wait for %.40s first, by Stream.wait or hr_stream_wait_stream; the "
                  "check does not see another library's waits and syncs",
                  name_stream(later->stream).text, name_stream(earlier->stream).text);
}

__attribute__((cold, noinline)) static hr_status
report(const hri_access *earlier, const hri_accessor *later, const hri_operand *operand) {
    return hri_fail(HR_ERROR_RACE,
                    "a race within %s:\n  earlier, %s\n  now, %s\n%s.\nIf they do not race, make a "
                    "parameter that is only read const, pass only the slice that is used, or mark "
                    "what is shared on purpose with allow_races.",
                    name_bytes(&earlier->footprint, operand).text,
                    name_accessor(&earlier->accessor).text, name_accessor(later).text,
                    name_remedy(&earlier->accessor, later).text);
}

hr_status hri_check_trees(hri_access *const trees[2], const hri_search *search, const void *stream,
                          const hri_act *act, const hri_operand *operand) {
    const hri_access *rival = hri_access_find(trees[true], search);
    if (!rival && operand->is_written) rival = hri_access_find(trees[false], search);
    if (!rival) return HR_OK;
    hri_accessor accessor;
    hri_describe_accessor(&accessor, stream, act, operand);
    return report(rival, &accessor, operand);
}
