#include "core/completion/waits.h"

#include "core/completion/sleepers.h"
#include "core/lifetime/faults.h"

static void append(hri_watch_list *list, hri_watch *watch) {
    watch->next = NULL;
    *(list->first ? &list->last->next : &list->first) = watch;
    list->last = watch;
}

static bool is_older(const hri_watch *a, const hri_watch *b) {
    const uint64_t left = a->mark.fence->point.serial, right = b->mark.fence->point.serial;
    return left != right ? left < right : a->number < b->number;
}

static hri_watch *merge(hri_watch *a, hri_watch *b) {
    hri_watch *root, **link = &root;
    while (a && b) {
        hri_watch *older = b;
        if (is_older(a, b))
            older = a;
        else
            b = a;
        a = older->children[1];
        older->children[1] = older->children[0];
        *link = older;
        link = &older->children[0];
    }
    *link = a ? a : b;
    return root;
}

static hri_watch *pop(hri_stream_waits *stream) {
    hri_watch *oldest = stream->oldest;
    stream->oldest = merge(oldest->children[0], oldest->children[1]);
    return oldest;
}

hr_status hri_waits_add(hri_waits *waits, hri_watch *watch) {
    watch->number = ++waits->added;
    if (!watch->mark.fence || watch->is_before_mark) {
        append(&waits->unmarked, watch);
        return HR_OK;
    }
    for (size_t i = 0; i < waits->streams.count; i++) {
        hri_stream_waits *stream = &waits->streams.items[i];
        if (stream->timeline != watch->mark.timeline) continue;
        stream->oldest = merge(stream->oldest, watch);
        return HR_OK;
    }
    return HRI_PUSH(&waits->streams, (hri_stream_waits){watch->mark.timeline, watch});
}

/* With no mark to fall back on, a record that has been replaced can only be followed. The lock
 * keeps the event from being recorded in a capture meanwhile, which a query would break. */
static hr_status poll_event(const hri_watch *watch) {
    hr_event *event = watch->event;
    if (!event) return HR_OK;
    if (!hri_try_take(&event->lock)) return HR_ERROR_TIMEOUT;
    const bool is_replaced = event->records != watch->event_records;
    hr_status status = HR_OK;
    if (!is_replaced || (!watch->mark.fence && !event->is_captured))
        status = HRI_CALL(event->device, event->sync, event->native, 0, true);
    else if (watch->is_before_mark)
        status = hri_fence_sync(watch->mark.fence, 0);
    hri_drop(&event->lock);
    return status;
}

static void settle(hri_waits *waits, hri_watch *watch, hr_status status) {
    if (status == HR_ERROR_TIMEOUT) {
        append(&waits->unmarked, watch);
        return;
    }
    if (status != HR_OK) {
        hri_error error;
        hri_error_save(&error, status);
        watch->error = HRI_NEW(hri_error);
        if (watch->error) *watch->error = error;
    }
    watch->status = status;
    append(&waits->done, watch);
}

static void poll_stream(hri_waits *waits, hri_stream_waits *stream) {
    while (stream->oldest) {
        const hr_status status = hri_fence_sync(stream->oldest->mark.fence, 0);
        if (status == HR_ERROR_TIMEOUT) return;
        hri_watch *watch = pop(stream);
        settle(waits, watch, status == HR_OK ? poll_event(watch) : status);
    }
}

bool hri_waits_poll(hri_waits *waits) {
    const hri_watch *last_done = waits->done.last;
    hri_watch *unmarked = waits->unmarked.first;
    waits->unmarked = (hri_watch_list){0};
    for (hri_watch *next, *each = unmarked; each; each = next) {
        next = each->next;
        settle(waits, each, poll_event(each));
    }
    size_t kept = 0;
    for (size_t i = 0; i < waits->streams.count; i++) {
        hri_stream_waits stream = waits->streams.items[i];
        poll_stream(waits, &stream);
        if (stream.oldest) waits->streams.items[kept++] = stream;
    }
    waits->streams.count = kept;
    return waits->done.last != last_done;
}

bool hri_waits_sleep(hri_waits *waits, void (*wake)(void)) {
    bool is_asleep = !waits->unmarked.first;
    for (size_t i = 0; i < waits->streams.count && is_asleep; i++)
        is_asleep = hri_sleep_on(waits->streams.items[i].oldest->mark.fence, wake);
    return is_asleep;
}

hri_watch *hri_waits_take(hri_waits *waits, size_t most) {
    hri_watch *first = waits->done.first, *last = first;
    if (!first) return NULL;
    while (--most && last->status == HR_OK && last->next)
        last = last->next;
    waits->done = last->next ? (hri_watch_list){last->next, waits->done.last} : (hri_watch_list){0};
    last->next = NULL;
    return first;
}

static void free_watch(hri_watch *watch) {
    hri_mark_release(watch->mark);
    hri_release(watch->event);
    free(watch->error);
    free(watch);
}

static void free_all(hri_watch_list list) {
    for (hri_watch *next, *each = list.first; each; each = next) {
        next = each->next;
        free_watch(each);
    }
}

void hri_waits_destroy(hri_waits *waits) {
    for (size_t i = 0; i < waits->streams.count; i++)
        while (waits->streams.items[i].oldest)
            free_watch(pop(&waits->streams.items[i]));
    free(waits->streams.items);
    free_all(waits->unmarked);
    free_all(waits->done);
}

hr_completion hri_watch_report(hri_watch *watch) {
    hr_device *device = watch->mark.fence ? watch->mark.fence->device
                        : watch->event    ? watch->event->device
                                          : NULL;
    hr_completion completion = {.tag = watch->tag, .status = watch->status};
    hri_error *error = watch->error;
    watch->error = NULL;
    if (watch->status == HR_ERROR_DEVICE && watch->mark.fence && error)
        watch->mark.fence->device->told_fault = hri_fault_mark(error->message);
    hri_race_reach(watch->mark.moment);
    free_watch(watch);
    if (error)
        hri_error_raise(error);
    else if (completion.status != HR_OK)
        hri_set_error(0, "the work failed, and memory ran out");
    free(error);
    if (device) completion.status = hri_end_wait(device, completion.status);
    return completion;
}
