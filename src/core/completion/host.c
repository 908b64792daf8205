#include "core/completion/host.h"

#include <headrace/completion.h>

#include "base/alloc.h"
#include "core/memory/buffer.h"

typedef struct host_call {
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
    free(call);
}

hr_status hri_host_command_begin(hri_host_command *host, void (*function)(void *data), void *data) {
    host_call *call = HRI_NEW(host_call);
    if (!call) return HR_ERROR_OUT_OF_MEMORY;
    *call = (host_call){.function = function, .data = data};
    *host = (hri_host_command){.command = {HRI_COMMAND_HOST, .host = {run, call},
                                           .operands = &host->operand, .operand_count = 1,
                                           .is_opaque = true}};
    const hr_wrap_options options = {
        .size = sizeof options, .memory = HR_MEMORY_PAGEABLE, .owner = {let_go, call}};
    const hr_status status = hr_buffer_wrap(NULL, 0, &options, &host->operand.buffer);
    if (status != HR_OK) free(call);
    return status;
}

hr_status hri_host_command_end(hri_host_command *host, const hr_owner *owner, hr_status status) {
    host_call *call = host->command.host.data;
    hri_error error;
    hri_error_save(&error, status);
    if (status == HR_OK && owner) call->owner = *owner;
    hr_buffer_release(host->operand.buffer);
    return hri_error_raise(&error);
}

void hri_host_function_unwrap(void (**function)(void *data), void **data) {
    if (*function != run) return;
    const host_call *call = *data;
    *function = call->function;
    *data = call->data;
}

hr_status hr_launch_host(hr_stream *stream, void (*function)(void *data), void *data,
                         const hr_owner *owner) {
    HRI_REQUIRE(stream);
    HRI_REQUIRE(function);
    hri_host_command host;
    HRI_TRY(hri_host_command_begin(&host, function, data));
    if (hri_checks())
        ((host_call *)host.command.host.data)->moment = hri_race_now_unless_captured(stream);
    return hri_host_command_end(&host, owner, hri_submit(stream, &host.command));
}
