#include "core/completion/host.h"

#include <headrace/completion.h>

#include "base/alloc.h"
#include "core/buffer/buffer.h"
#include "core/lifetime/keeper.h"
#include "core/order/claims.h"
#include "core/order/order.h"

/* One run of a host function. */
struct hr_failure {
    hri_link link;
    hri_point point;
    void *stream;
};

static hri_lock runs_lock = HRI_LOCK(LEAF);
static _Thread_local hr_failure *current_run;

typedef struct host_call {
    hri_keeper keeper;
    void (*function)(void *data);
    void *data;
    hr_owner owner;
    hri_link runs;     /* that are queued, the oldest first */
    hri_moment moment; /* the function may tell any thread that this is past */
} host_call;

static atomic_bool is_sweep_queued;

static void sweep(void *unused) {
    (void)unused;
    atomic_store(&is_sweep_queued, false);
    hri_destroy_postponed();
}

static void free_run(hr_failure *run) {
    if (run) hri_release(run->point.of);
    free(run);
}

static hr_failure *take_run(host_call *call, bool is_newest) {
    hri_take(&runs_lock);
    hri_link *link = hri_list_first(&call->runs) && is_newest ? call->runs.previous
                                                              : hri_list_first(&call->runs);
    if (link) hri_list_remove(link);
    hri_drop(&runs_lock);
    return link ? HRI_HOLDER(link, hr_failure, link) : NULL;
}

hr_status hri_host_call_expect(void *data, const hr_stream *stream, hri_timeline *timeline) {
    hr_failure *run = HRI_NEW(hr_failure);
    if (!run) return HR_ERROR_OUT_OF_MEMORY;
    *run = (hr_failure){.point = {hri_retain(timeline->progress), timeline->submitted + 1},
                        .stream = stream->native};
    hri_take(&runs_lock);
    hri_list_append(&((host_call *)data)->runs, &run->link);
    hri_drop(&runs_lock);
    return HR_OK;
}

void hri_host_call_retract(void *data) {
    free_run(take_run(data, true));
}

hr_failure *hr_host_function_fail(void) {
    hr_failure *failure = current_run;
    current_run = NULL;
    if (!failure) return NULL;
    hri_take(&runs_lock);
    hri_progress *progress = failure->point.of;
    if (!progress->failures++ || failure->point.serial < progress->failed_at)
        progress->failed_at = failure->point.serial;
    hri_drop(&runs_lock);
    return failure;
}

void hr_failure_release(hr_failure *failure) {
    if (!failure || hri_is_forked) return;
    hri_take(&runs_lock);
    if (!--failure->point.of->failures) failure->point.of->failed_at = 0;
    hri_drop(&runs_lock);
    free_run(failure);
}

void *hr_failure_stream(const hr_failure *failure) {
    return failure->stream;
}

static bool is_behind(hri_timeline *timeline, uint64_t serial, hri_point point) {
    if (timeline->progress == point.of) return serial >= point.serial;
    return HRI_LOCKED(&timeline->lock, hri_past_has(timeline->past, point));
}

bool hr_failure_reaches_stream(const hr_failure *failure, hr_stream *stream) {
    hri_timeline *timeline;
    return stream->native == failure->stream || (hri_stream_timeline(stream, &timeline) == HR_OK &&
                                                 is_behind(timeline, UINT64_MAX, failure->point));
}

bool hr_failure_reaches_buffer(const hr_failure *failure, hr_buffer *buffer) {
    hri_usage *usage = &buffer->allocation->usage;
    bool reaches = false;
    (void)hri_claims_settle_all(buffer->allocation);
    hri_take(&usage->lock);
    HRI_EACH_USE(use, usage) {
        const uint64_t written = use->parts ? use->serial : use->whole[true];
        reaches = reaches || (written && is_behind(use->timeline, written, failure->point));
    }
    hri_drop(&usage->lock);
    return reaches;
}

static void run(void *data) {
    static hri_retiree sweeper = {.finish = sweep};
    host_call *call = data;
    current_run = take_run(call, false);
    hri_race_reach(call->moment);
    hri_enter_host_function();
    call->function(call->data);
    hri_leave_host_function();
    free_run(current_run);
    current_run = NULL;
    if (hri_has_postponed() && !atomic_exchange(&is_sweep_queued, true)) hri_retire_later(&sweeper);
}

static void let_go(void *data) {
    host_call *call = data;
    if (call->owner.release) call->owner.release(call->owner.data);
    hri_release(call->moment.before);
    for (hr_failure *skipped; (skipped = take_run(call, false));)
        free_run(skipped);
}

hr_status hri_host_command(hr_stream *stream, void (*function)(void *data), void *data,
                           const hr_owner *owner,
                           hr_status (*use)(void *user, hri_command *command), void *user) {
    HRI_TRY(hri_check_process());
    host_call *call = hri_keeper_new(sizeof *call);
    if (!call) return HR_ERROR_OUT_OF_MEMORY;
    call->keeper.owner = (hr_owner){let_go, call};
    call->function = function;
    call->data = data;
    if (stream && hri_checks()) call->moment = hri_race_now_unless_captured(stream);
    const hri_kept kept = {call, &call->keeper.usage};
    hri_command command = {.op = {HR_NODE_HOST, .host = {run, call}, .is_opaque = true},
                           .kept = &kept,
                           .kept_count = 1};
    const hr_status status = use(user, &command);
    if (status == HR_OK && owner) call->owner = *owner;
    hri_keeping_message(hri_release, call);
    return status;
}

const hr_owner *hri_host_call_owner(const void *data) {
    return &((const host_call *)data)->owner;
}

void hri_host_function_unwrap(void (**function)(void *data), void **data) {
    if (*function != run) return;
    const host_call *call = *data;
    *function = call->function;
    *data = call->data;
}

static hr_status submit(void *data, hri_command *command) {
    hr_stream *stream = data;
    hri_timeline *timeline;
    uint64_t capture = 0;
    HRI_TRY(hri_stream_capture(stream, &capture));
    if (!capture) {
        HRI_TRY(hri_stream_timeline(stream, &timeline));
        HRI_TRY(hri_host_call_expect(command->op.host.data, stream, timeline));
    }
    return hri_submit(stream, command);
}

hr_status hr_launch_host(hr_stream *stream, void (*function)(void *data), void *data,
                         const hr_owner *owner) {
    HRI_REQUIRE(stream);
    HRI_REQUIRE(function);
    return hri_host_command(stream, function, data, owner, submit, stream);
}
