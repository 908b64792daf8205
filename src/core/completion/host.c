#include "core/completion/host.h"

#include <headrace/completion.h>

#include "base/alloc.h"
#include "core/buffer/buffer.h"
#include "core/lifetime/keeper.h"
#include "core/order/order.h"

typedef struct host_call {
    hri_keeper keeper;
    void (*function)(void *data);
    void *data;
    hr_owner owner;
    hri_moment moment; /* the function may tell any thread that this is past */
} host_call;

static atomic_bool is_sweep_queued;

static void sweep(void *unused) {
    (void)unused;
    atomic_store(&is_sweep_queued, false);
    hri_destroy_postponed();
}

static void run(void *data) {
    static hri_retiree sweeper = {.finish = sweep};
    const host_call *call = data;
    hri_race_reach(call->moment);
    hri_enter_host_function();
    call->function(call->data);
    hri_leave_host_function();
    if (hri_has_postponed() && !atomic_exchange(&is_sweep_queued, true)) hri_retire_later(&sweeper);
}

static void let_go(void *data) {
    host_call *call = data;
    if (call->owner.release) call->owner.release(call->owner.data);
    hri_release(call->moment.before);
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

void hri_host_function_unwrap(void (**function)(void *data), void **data) {
    if (*function != run) return;
    const host_call *call = *data;
    *function = call->function;
    *data = call->data;
}

static hr_status submit(void *stream, hri_command *command) {
    return hri_submit(stream, command);
}

hr_status hr_launch_host(hr_stream *stream, void (*function)(void *data), void *data,
                         const hr_owner *owner) {
    HRI_REQUIRE(stream);
    HRI_REQUIRE(function);
    return hri_host_command(stream, function, data, owner, submit, stream);
}
