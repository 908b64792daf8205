/* Completion queues. Whoever takes from one polls it, and the watcher does so for those asleep. */
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/wait.h"
#include "core/completion/waits.h"
#include "core/completion/watcher.h"

#define SPIN_TIME (100 * HRI_MICROSECOND)

_Static_assert(sizeof(hr_completion) == 16, "hr_completion is part of the ABI");

struct hr_completion_queue {
    hri_object object;
    int descriptor;
    hri_lock lock; /* for all below */
    pthread_cond_t has_done;
    hri_waits waits;
    unsigned sleepers;
    bool is_polled, is_signalled;
    bool is_watched, is_released; /* the later of the watcher and the last release frees it */
    hri_watched watched;
};

static void free_queue(hr_completion_queue *queue) {
    pthread_cond_destroy(&queue->has_done);
    free(queue);
}

static bool needs_watching(const hr_completion_queue *queue) {
    return hri_waits_are_pending(&queue->waits) && (!queue->is_polled || queue->sleepers);
}

static void ask_watcher(hr_completion_queue *queue) {
    if (!needs_watching(queue)) return;
    hri_watcher_wake(queue->is_watched ? NULL : &queue->watched);
    queue->is_watched = true;
}

/* Makes the descriptor and the sleepers agree with what is done. */
static void announce(hr_completion_queue *queue) {
    const bool has_done = queue->waits.done.first != NULL;
    eventfd_t ignored;
    if (has_done && queue->sleepers) pthread_cond_broadcast(&queue->has_done);
    if (has_done == queue->is_signalled || (has_done && queue->is_polled)) return;
    queue->is_signalled = has_done;
    if (has_done)
        eventfd_write(queue->descriptor, 1);
    else
        eventfd_read(queue->descriptor, &ignored);
}

static hri_outlook watch(void *data, void (*wake)(void)) {
    hr_completion_queue *queue = data;
    hri_take(&queue->lock);
    const bool has_moved = needs_watching(queue) && hri_waits_poll(&queue->waits);
    if (has_moved) announce(queue);
    hri_outlook outlook = has_moved ? HRI_OUTLOOK_MOVING : HRI_OUTLOOK_OVER;
    if (!has_moved && needs_watching(queue))
        outlook =
            wake && hri_waits_sleep(&queue->waits, wake) ? HRI_OUTLOOK_ASLEEP : HRI_OUTLOOK_WAITING;
    queue->is_watched = outlook != HRI_OUTLOOK_OVER;
    const bool is_released = queue->is_released;
    hri_drop(&queue->lock);
    if (is_released) free_queue(queue);
    return outlook;
}

static void destroy(void *self) {
    hr_completion_queue *queue = self;
    hri_take(&queue->lock);
    hri_waits waits = queue->waits;
    queue->waits = (hri_waits){0};
    close(queue->descriptor);
    queue->is_released = true;
    const bool is_watched = queue->is_watched;
    hri_drop(&queue->lock);
    if (!is_watched) free_queue(queue);
    hri_waits_destroy(&waits);
}

hr_status hr_completion_queue_create(hr_completion_queue **created) {
    HRI_REQUIRE(created);
    HRI_TRY(hri_check_process());
    hri_watch_for_fork();
    hr_completion_queue *queue = HRI_NEW(hr_completion_queue);
    if (!queue) return HR_ERROR_OUT_OF_MEMORY;
    queue->descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (queue->descriptor < 0) {
        hri_set_error(0, "a completion queue needs a file descriptor: %s", strerror(errno));
        free(queue);
        return HR_ERROR_OUT_OF_MEMORY;
    }
    hri_object_init(queue, destroy);
    queue->lock.rank = HRI_RANK_QUEUE;
    hri_cond_init(&queue->has_done);
    queue->watched = (hri_watched){.poll = watch, .data = queue};
    *created = queue;
    return HR_OK;
}

hr_completion_queue *hr_completion_queue_retain(hr_completion_queue *queue) {
    return hri_retain(queue);
}

void hr_completion_queue_release(hr_completion_queue *queue) {
    hri_release(queue);
}

int hr_completion_queue_descriptor(const hr_completion_queue *queue) {
    return queue->descriptor;
}

void hr_completion_queue_set_polled(hr_completion_queue *queue, bool is_polled) {
    if (atomic_load(&hri_is_forked)) return;
    hri_take(&queue->lock);
    queue->is_polled = is_polled;
    announce(queue);
    if (!is_polled) ask_watcher(queue);
    hri_drop(&queue->lock);
}

/* Takes what `contents` holds, whatever happens. */
static hr_status add(hr_completion_queue *queue, const hri_watch *contents) {
    hri_watch *added = HRI_NEW(hri_watch);
    hr_status status = added ? hri_watcher_start() : HR_ERROR_OUT_OF_MEMORY;
    if (status == HR_OK) {
        *added = *contents;
        hri_take(&queue->lock);
        status = hri_waits_add(&queue->waits, added);
        if (status == HR_OK) ask_watcher(queue);
        hri_drop(&queue->lock);
    }
    if (status == HR_OK) return HR_OK;
    hri_mark_release(contents->mark);
    hri_release(contents->event);
    free(added);
    return status;
}

hr_status hr_completion_queue_add_stream(hr_completion_queue *queue, hr_stream *stream,
                                         uint64_t tag) {
    HRI_REQUIRE(queue);
    HRI_REQUIRE(stream);
    hri_watch contents = {.tag = tag};
    HRI_TRY(hri_stream_refuse_capture(stream, "waiting for a stream"));
    HRI_TRY(hri_mark_record(stream, true, &contents.mark));
    return add(queue, &contents);
}

/* Another process can move the event at any time, so a stream's wait pins its record down. */
static hr_status add_shared_event(hr_completion_queue *queue, hr_event *event, uint64_t tag) {
    hr_stream *follower;
    HRI_TRY(hr_stream_create(event->device, NULL, &follower));
    hr_status status = hr_stream_wait_event(follower, event);
    if (status == HR_OK) status = hr_completion_queue_add_stream(queue, follower, tag);
    hri_release(follower);
    return status;
}

hr_status hr_completion_queue_add_event(hr_completion_queue *queue, hr_event *event, uint64_t tag) {
    HRI_REQUIRE(queue);
    HRI_REQUIRE(event);
    HRI_TRY(hri_check_process());
    if (event->share) return add_shared_event(queue, event, tag);
    hri_take(&event->lock);
    const bool is_captured = event->is_captured;
    /* With no mark to keep to, it must not follow a later record if it is done already. */
    const bool is_asked =
        !is_captured && (event->mark.fence ||
                         HRI_CALL(event->device, event->sync, event->native, 0, true) != HR_OK);
    const hri_watch contents = {.tag = tag,
                                .mark = hri_mark_retain(event->mark),
                                .event = is_asked ? hri_retain(event) : NULL,
                                .event_records = event->records,
                                .is_before_mark = event->is_before_mark};
    hri_drop(&event->lock);
    if (!is_captured) return add(queue, &contents);
    return hri_fail(HR_ERROR_STATE, "the event was recorded in a graph capture, where it marks no "
                                    "work; record it on the stream that launches the graph");
}

/* Lets go of the lock for a moment, or until there may be a completion. */
static hr_status pause_taking(hr_completion_queue *queue, hri_wait *wait) {
    const uint64_t now = hri_now();
    if (now >= wait->deadline) return HR_ERROR_TIMEOUT;
    if (now - wait->start < SPIN_TIME && hri_waits_are_pending(&queue->waits)) {
        hri_drop(&queue->lock);
        sched_yield();
        hri_take(&queue->lock);
        return HR_OK;
    }
    queue->sleepers++;
    if (!queue->is_watched) ask_watcher(queue);
    const hr_status status = hri_wait_on(wait, &queue->has_done, &queue->lock);
    queue->sleepers--;
    return status;
}

hr_status hr_completion_queue_take(hr_completion_queue *queue, uint64_t timeout,
                                   hr_completion *completions, size_t capacity, size_t *count) {
    HRI_REQUIRE(queue);
    HRI_REQUIRE(completions);
    HRI_REQUIRE(count);
    if (!capacity) return hri_fail(HR_ERROR_INVALID, "there must be room for one completion");
    HRI_TRY(hri_check_process());
    hri_wait wait = hri_wait_begin(timeout);
    hr_status status = HR_OK;
    hri_take(&queue->lock);
    while (status == HR_OK && !queue->waits.done.first && !hri_waits_poll(&queue->waits))
        status = pause_taking(queue, &wait);
    const bool is_interrupted = status == HR_ERROR_INTERRUPTED;
    hri_watch *taken = is_interrupted ? NULL : hri_waits_take(&queue->waits, capacity);
    announce(queue);
    hri_drop(&queue->lock);
    if (is_interrupted) return status;
    *count = 0;
    for (hri_watch *next; taken; taken = next) {
        next = taken->next;
        completions[(*count)++] = hri_watch_report(taken);
    }
    return HR_OK;
}
