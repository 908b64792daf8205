#include "backend/cpu/capture.h"

#include <headrace/stream.h>

#include "backend/cpu/queue.h"

/* A stream that is in a capture, or an event that was last recorded in one. */
typedef struct member {
    const void *handle;
    uint64_t capture;
    bool is_blocking; /* a stream that the legacy one is ordered with */
    hri_handles frontier;
    struct member *next;
} member;

static _Atomic(member *) members;

static member *find(const void *handle) {
    member *found = members;
    while (found && found->handle != handle)
        found = found->next;
    return found;
}

static void remove_all(const void *handle, uint64_t capture) {
    member *kept = NULL;
    for (member *next, *each = members; each; each = next) {
        next = each->next;
        if (each->handle == handle || each->capture == capture) {
            free((void *)each->frontier.items);
            free(each);
        } else {
            each->next = kept;
            kept = each;
        }
    }
    members = kept;
}

void hri_cpu_capture_forget(const void *handle) {
    if (find(handle)) remove_all(handle, 0);
}

static hr_status enter(const void *handle, bool is_blocking, uint64_t capture,
                       hri_handle_span frontier) {
    member *added = HRI_NEW(member);
    if (!added || HRI_RESERVE(&added->frontier, frontier.count + HRI_WIDEST_INFERENCE) != HR_OK) {
        free(added);
        return HR_ERROR_OUT_OF_MEMORY;
    }
    hri_handles_assign(&added->frontier, frontier);
    hri_cpu_capture_forget(handle);
    *added = (member){handle, capture, is_blocking, added->frontier, members};
    members = added;
    return HR_OK;
}

static hr_status enter_stream(void *stream, uint64_t capture, hri_handle_span frontier) {
    hri_cpu_queue *queue;
    int priority;
    bool is_blocking;
    uint64_t identity;
    if (stream == HR_STREAM_LEGACY)
        return hri_fail(HR_ERROR_STATE, "the default stream cannot join a graph capture");
    HRI_TRY(hri_cpu_queue_of(stream, &queue));
    hri_cpu_queue_describe(queue, &priority, &is_blocking, &identity);
    return enter(queue, is_blocking, capture, frontier);
}

static member *find_stream(void *stream) {
    hri_cpu_queue *queue = stream;
    if (stream == HR_STREAM_PER_THREAD && hri_cpu_queue_of(stream, &queue) != HR_OK) return NULL;
    return find(queue);
}

static uint64_t capture_of(void *stream) {
    for (const member *each = members; each && stream == HR_STREAM_LEGACY; each = each->next)
        if (each->is_blocking) return HRI_CAPTURE_BLOCKED;
    const member *found = find_stream(stream);
    return found ? found->capture : 0;
}

hr_status hri_cpu_get_capture(void *device, void *stream, uint64_t *capture) {
    (void)device;
    *capture = 0;
    return members ? HRI_CPU_LOCKED((*capture = capture_of(stream), HR_OK)) : HR_OK;
}

hr_status hri_cpu_begin_capture(void *device, void *stream, void *graph, hri_handle_span after,
                                hr_capture_mode mode) {
    (void)device, (void)graph, (void)mode;
    static uint64_t last_capture;
    return HRI_CPU_LOCKED(enter_stream(stream, ++last_capture, after));
}

hr_status hri_cpu_end_capture(void *device, void *stream) {
    (void)device;
    return HRI_CPU_LOCKED((remove_all(NULL, capture_of(stream)), HR_OK));
}

static hr_status frontier_of(void *stream, hri_handles **frontier) {
    member *found = find_stream(stream);
    if (!found) return hri_fail(HR_ERROR_STATE, "the stream's capture has ended");
    *frontier = &found->frontier;
    return HR_OK;
}

hr_status hri_cpu_frontier(void *device, void *stream, hri_handle_span *nodes) {
    (void)device;
    hri_handles *frontier;
    HRI_TRY(HRI_CPU_LOCKED(frontier_of(stream, &frontier)));
    *nodes = HRI_SPAN_OF(frontier);
    return HR_OK;
}

hr_status hri_cpu_set_frontier(void *device, void *stream, hri_handle_span nodes) {
    (void)device;
    hri_handles *frontier;
    HRI_TRY(HRI_CPU_LOCKED(frontier_of(stream, &frontier)));
    return hri_handles_assign(frontier, nodes);
}

static hr_status wait_for(void *stream, member *waiter, const member *event) {
    if (!waiter) return enter_stream(stream, event->capture, HRI_SPAN_OF(&event->frontier));
    if (!event || event->capture != waiter->capture)
        return hri_fail(HR_ERROR_STATE, "a capturing stream cannot wait for work outside it");
    hri_handles *frontier = &waiter->frontier;
    HRI_TRY(HRI_RESERVE(frontier, frontier->count + event->frontier.count));
    for (size_t i = 0; i < event->frontier.count; i++)
        if (!hri_span_has(HRI_SPAN_OF(frontier), event->frontier.items[i]))
            frontier->items[frontier->count++] = event->frontier.items[i];
    return HR_OK;
}

hr_status hri_cpu_capture_command(void *stream, const hri_operation *operation, bool *is_taken) {
    *is_taken = false;
    if (!members) return HR_OK;
    if (capture_of(stream) == HRI_CAPTURE_BLOCKED)
        return hri_fail(HR_ERROR_STATE,
                        "the default stream can take no work while a blocking stream captures");
    member *self = find_stream(stream);
    const member *event = operation->kind == HR_NODE_WAIT ? find(operation->event) : NULL;
    *is_taken = self || event;
    if (operation->kind == HR_NODE_RECORD && !self) hri_cpu_capture_forget(operation->event);
    if (!*is_taken) return HR_OK;
    if (operation->kind == HR_NODE_WAIT) return wait_for(stream, self, event);
    if (operation->kind == HR_NODE_RECORD)
        return enter(operation->event, false, self->capture, HRI_SPAN_OF(&self->frontier));
    return hri_fail(HR_ERROR_STATE, "this work cannot be captured in a graph");
}
