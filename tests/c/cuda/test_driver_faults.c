/* Each driver call that the CUDA back end makes for a job fails in turn. The back end must pass the
 * driver's error on, leave nothing behind, and put the thread's context and capture mode back. */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#include "stand_in.h"

static hri_cuda_device device;
static char bytes[8 * PARAMETERS];
static int owners;

#define CALL(slot, ...) hri_cuda_backend.slot(&device, __VA_ARGS__)

/* Undoes what a job has made, with no fault, and gives the job's status. */
#define THEN_UNDO(status, slot, ...)  \
    __extension__({                   \
        hr_status outcome = (status); \
        stand_in.calls_to_fault = -1; \
        CALL(slot, __VA_ARGS__);      \
        outcome;                      \
    })

static hr_status use_stream(void *stream) {
    int priority;
    bool is_blocking;
    uint64_t number;
    HRI_TRY(CALL(stream->describe, stream, &priority, &is_blocking));
    HRI_TRY(CALL(stream->identify, stream, &number));
    HRI_TRY(CALL(stream->capture, CU_STREAM_LEGACY, &number));
    HRI_TRY(CALL(stream->capture, CU_STREAM_PER_THREAD, &number));
    return CALL(stream->sync, stream, HR_FOREVER);
}

static hr_status streams(void) {
    void *stream;
    HRI_TRY(CALL(stream->create, 0, false, &stream));
    return THEN_UNDO(use_stream(stream), stream->destroy, stream);
}

static hr_status use_event(void *event) {
    double time;
    HRI_TRY(CALL(event->sync, event, HR_FOREVER, true));
    HRI_TRY(CALL(event->elapsed, event, event, &time));
    return CALL(device->sync, HR_FOREVER);
}

static hr_status events(void) {
    void *event;
    HRI_TRY(CALL(event->create, true, &event));
    return THEN_UNDO(use_event(event), event->destroy, event);
}

static const hri_kernel_command gathering = {.cluster = {2, 1, 1},
                                             .is_cooperative = true,
                                             .parameters = bytes,
                                             .parameters_size = sizeof bytes};

static hr_status commands(void) {
    const hri_operation others[] = {
        {HR_NODE_KERNEL, .kernel = gathering},
        {HR_NODE_COPY, .copy = {.rows = 1, .slices = 1}},
        {HR_NODE_FILL, .fill.width = 1},
        {HR_NODE_FILL, .fill.width = 2},
    };
    for (int kind = HR_NODE_KERNEL; kind <= HR_NODE_WAIT; kind++)
        HRI_TRY(CALL(stream->submit, bytes, &(hri_operation){.kind = kind}));
    for (size_t i = 0; i < HRI_COUNT(others); i++)
        HRI_TRY(CALL(stream->submit, bytes, &others[i]));
    return HR_OK;
}

static hr_status use_managed(void *address) {
    hr_advice_state state;
    HRI_TRY(CALL(memory->advise, address, 1, (hr_advice)1, (hr_location){0}));
    return CALL(memory->get_advice, address, 1, &state);
}

static hr_status managed_memory(void) {
    void *address;
    HRI_TRY(CALL(memory->allocate, HR_MEMORY_MANAGED, 1, &address));
    return THEN_UNDO(use_managed(address), memory->free, HR_MEMORY_MANAGED, address);
}

static hr_status registered_memory(void) {
    HRI_TRY(CALL(memory->pin, bytes, sizeof bytes));
    return THEN_UNDO(HR_OK, memory->unpin, bytes);
}

/* Each pool has a size of its own, as a spare that fails is passed over without an error. */
static hr_status pools(void) {
    static size_t max_size;
    void *pool;
    hr_memory_counts counts;
    HRI_TRY(CALL(memory->pool_create, ++max_size, &pool));
    return THEN_UNDO(CALL(memory->pool_count, pool, &counts), memory->pool_destroy, pool);
}

static hr_status shared_memory(void) {
    hri_ipc_handle handle = {0};
    void *address, *mapping;
    HRI_TRY(CALL(ipc->allocate, 1, &handle, &address, &mapping));
    return THEN_UNDO(HR_OK, ipc->unmap, mapping, true);
}

static hr_status shared_events(void) {
    hri_ipc_handle handle;
    void *event;
    HRI_TRY(CALL(ipc->create_event, &handle, &event));
    return THEN_UNDO(HR_OK, event->destroy, event);
}

static hr_status use_module(void *module) {
    void *function = NULL;
    size_t count = 0, offset, size;
    hr_status status;
    HRI_TRY(CALL(code->function, module, "name", &function));
    while ((status = CALL(code->parameter, function, count, &offset, &size)) == HR_OK)
        count++;
    if (status != HR_ERROR_NOT_FOUND) return status;
    assert_int_equal(count, PARAMETERS);
    return HR_OK;
}

static hr_status use_array(void *array) {
    uint64_t handle = 0;
    HRI_TRY(
        CALL(descriptor->encode_map, &(hri_tensor_map){.rank = 1}, (char[HR_TENSOR_MAP_SIZE]){0}));
    HRI_TRY(CALL(descriptor->create_texture, &(hri_texture){.is_opaque = true, .source = array},
                 &handle));
    return THEN_UNDO(HR_OK, descriptor->destroy_texture, false, handle);
}

static hr_status textures(void) {
    const hri_texels texels = {.extents = {1}};
    void *array;
    HRI_TRY(CALL(descriptor->create_array, &texels, &array));
    return THEN_UNDO(use_array(array), descriptor->destroy_array, &texels, array);
}

static hr_status green_contexts(void) {
    hr_sms sms;
    void *green, *native;
    HRI_TRY(CALL(context->get_sms, &sms));
    HRI_TRY(CALL(context->split, &sms, 8, &sms, &(uint32_t){1}, &(hr_sms){0}));
    HRI_TRY(CALL(context->create, &sms, &(hr_context_options){.busy_streams = 2}, &green, &native));
    return THEN_UNDO(CALL(context->create_stream, green, 0, &native), context->destroy, green);
}

static hr_status virtual_memory(void) {
    const hr_virtual_options options = {.peers = 2};
    void *address;
    HRI_TRY(CALL(virtual->reserve, &options, 1, &address));
    return THEN_UNDO(CALL(virtual->map, &options, address, 1), virtual->unreserve, address, 1);
}

static hr_status modules(void) {
    void *module;
    HRI_TRY(CALL(code->load, bytes, sizeof bytes, &module));
    return THEN_UNDO(use_module(module), code->unload, module);
}

static void release_owner(void *data) {
    (void)data;
    owners--;
}

static hr_status hand_over(hr_status (*hold)(void *device, void *holder, hr_owner owner)) {
    owners++;
    HRI_TRY(hold(&device, bytes, (hr_owner){.release = release_owner}));
    assert_int_equal(owners, 1);
    hri_cuda.UserObjectRelease(NULL, 1);
    return HR_OK;
}

static hr_status graph_owners(void) {
    return hand_over(hri_cuda_backend.graph->hold);
}

static hr_status capture_owners(void) {
    return hand_over(hri_cuda_backend.stream->capture_hold);
}

static const hri_operation *kernel_step(void) {
    static hri_operation step;
    step = (hri_operation){HR_NODE_KERNEL, .kernel = gathering};
    return &step;
}

static hr_status use_node(void *node) {
    hri_handles earlier = {0};
    const hr_status status = CALL(graph->neighbours, node, false, &earlier);
    free((void *)earlier.items);
    HRI_TRY(status);
    HRI_TRY(CALL(graph->link, node, node, bytes, true));
    HRI_TRY(CALL(graph->link, node, node, bytes, false));
    return CALL(graph->set, node, kernel_step());
}

static hr_status nodes(void) {
    void *node;
    HRI_TRY(CALL(graph->add, bytes, (hri_handle_span){0}, kernel_step(), &node, NULL));
    return THEN_UNDO(use_node(node), graph->remove, node);
}

static hr_status captures(void) {
    hri_handle_span frontier;
    HRI_TRY(CALL(graph->begin_capture, bytes, bytes, (hri_handle_span){0}, 0));
    HRI_TRY(CALL(graph->frontier, bytes, &frontier));
    HRI_TRY(CALL(graph->set_frontier, bytes, frontier));
    return CALL(graph->end_capture, bytes);
}

static hr_status use_executable(void *executable) {
    void *culprit;
    HRI_TRY(CALL(graph->update, executable, bytes, &culprit));
    HRI_TRY(CALL(graph->update_node, executable, (hri_node_place){0}, kernel_step()));
    HRI_TRY(CALL(graph->upload, executable, bytes));
    return CALL(graph->launch, executable, bytes);
}

static hr_status executables(void) {
    void *executable, *culprit;
    HRI_TRY(CALL(graph->instantiate, bytes, 0, &executable, &culprit));
    return THEN_UNDO(use_executable(executable), graph->destroy_executable, executable);
}

typedef struct job {
    hr_status (*run)(void);
} job;

/* Tells whether the fault struck. */
static bool run_with_fault(const job *chosen, long number, bool has_context) {
    stand_in = (stand_in_state){number, .contexts = has_context};
    device.context = NULL;
    device.threads_may_exit = false;
    if (has_context) hri_cuda.CtxGetCurrent((CUcontext *)&device.context);
    owners = 0;
    hri_set_error(0, "no error");
    const hr_status status = chosen->run();
    const char *failed = stand_in.failed ? stand_in.failed : "nothing";
    const bool is_passed_on = status == HR_ERROR_DEVICE &&
                              hr_error_native_code() == INJECTED_ERROR &&
                              strstr(hr_error_message(), INJECTED_NAME);
    /* With no context there is no way to destroy a sync's own event, but the sync has worked. */
    const bool is_stranded = status == HR_OK && strcmp(failed, "CtxPushCurrent") == 0 &&
                             chosen->run == events && stand_in.objects == 1;
    if (stand_in.failed ? !is_passed_on && !is_stranded : status != HR_OK)
        fail_msg("when %s fails, the status is %d: %s", failed, status, hr_error_message());
    if (stand_in.objects != is_stranded || owners)
        fail_msg("when %s fails, %d objects and %d owners are left", failed, stand_in.objects,
                 owners);
    assert_int_equal(stand_in.contexts, has_context);
    assert_int_equal(stand_in.mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
    return stand_in.failed;
}

static void survives_each_fault(void **state) {
    for (int has_context = 0; has_context < 2; has_context++) {
        long number = 0;
        while (run_with_fault(*state, number, has_context))
            number++;
        assert_true(number >= 2);
    }
}

#define SWEEP(run)                                           \
    {                                                        \
        #run, survives_each_fault, .initial_state = &(job) { \
            run                                              \
        }                                                    \
    }

/* The first call that can fail, which is the one that does the work once a context is current. */
static const char *call_for(const hri_operation *operation) {
    stand_in = (stand_in_state){.contexts = 1};
    (void)hri_cuda_context(&device, &(CUcontext){NULL});
    stand_in = (stand_in_state){.contexts = 1, .failed = "none"};
    (void)CALL(stream->submit, bytes, operation);
    return stand_in.failed;
}

static void a_copy_between_two_gpus_names_their_contexts(void **state) {
    (void)state;
    hri_cuda_devices[0].context = (CUcontext)&bytes[0];
    hri_cuda_devices[1].context = (CUcontext)&bytes[1];
    hri_cuda_open_devices = 3;
    hri_operation copy = {HR_NODE_COPY,
                          .copy = {(void *)1, (void *)2, 1, 1, .slices = 1, {1, 1}, {1, 1}}};
    assert_string_equal(call_for(&copy), "MemcpyPeerAsync");
    copy.copy.rows = 2;
    assert_string_equal(call_for(&copy), "Memcpy3DPeerAsync");
    copy.copy.source = copy.copy.target;
    assert_string_equal(call_for(&copy), "Memcpy3DAsync");
    hri_cuda_open_devices = 0;
}

static void a_driver_for_cuda_12_4_lacks_only_what_came_later(void **state) {
    (void)state;
#define X(name, ...) hri_cuda.name = NULL;
    HRI_CUDA_LATER_ENTRY_POINTS(X)
#undef X
    hri_cuda.version = 12040;
    assert_string_equal(call_for(&(hri_operation){.kind = HRI_PREFETCH}), "none");
    assert_int_equal(CALL(device->sync, HR_FOREVER), HR_ERROR_DEVICE);
    assert_string_equal(stand_in.failed, "CtxSynchronize");
    void *handle;
    assert_int_equal(
        CALL(context->create, &(hr_sms){0}, &(hr_context_options){0}, &handle, &handle),
        HR_ERROR_UNSUPPORTED);
    assert_non_null(strstr(hr_error_message(), "CUDA 12.5"));
    assert_int_equal(CALL(graph->add, bytes, (hri_handle_span){0},
                          &(hri_operation){.kind = HR_NODE_SWITCH}, &handle, &handle),
                     HR_ERROR_UNSUPPORTED);
    stand_in_install();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SWEEP(streams),
        SWEEP(events),
        SWEEP(commands),
        SWEEP(managed_memory),
        SWEEP(registered_memory),
        SWEEP(pools),
        SWEEP(shared_memory),
        SWEEP(shared_events),
        SWEEP(modules),
        SWEEP(graph_owners),
        SWEEP(capture_owners),
        SWEEP(nodes),
        SWEEP(captures),
        SWEEP(executables),
        SWEEP(textures),
        SWEEP(green_contexts),
        SWEEP(virtual_memory),
        cmocka_unit_test(a_copy_between_two_gpus_names_their_contexts),
        cmocka_unit_test(a_driver_for_cuda_12_4_lacks_only_what_came_later),
    };
    stand_in_install();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
