/* Streams, events, timeouts and threads. */
#include <pthread.h>
#include <stdatomic.h>

#include "support.h"
#include <headrace/interop.h>

#define MILLISECOND UINT64_C(1000000)

static void every_wait_times_out(void **state) {
    (void)state;
    hr_event *event;
    hr_buffer *y = make_floats(4, 0);
    OK(hr_event_create(device, NULL, &event));
    OK(hr_event_sync(event, 0));
    stall(stream);
    OK(hr_launch(stream, fill, HR_LAUNCH(.threads = HR_DIM(4)), HR_ARGS(y, 1, 4)));
    OK(hr_event_record(event, stream));
    for (uint64_t timeout = 0; timeout <= 5 * MILLISECOND; timeout += 5 * MILLISECOND) {
        REFUSED(HR_ERROR_TIMEOUT, "not done", hr_stream_sync(stream, timeout));
        REFUSED(HR_ERROR_TIMEOUT, "not done", hr_event_sync(event, timeout));
        REFUSED(HR_ERROR_TIMEOUT, "not done", hr_buffer_sync(y, timeout));
        REFUSED(HR_ERROR_TIMEOUT, "not done", hr_device_sync(device, timeout));
    }
    resume();
    OK(hr_event_sync(event, 10000 * MILLISECOND));
    assert_floats(y, 1);
    hr_event_release(event);
    hr_buffer_release(y);
}

static void a_wait_is_for_the_record_that_came_before_it(void **state) {
    (void)state;
    hr_stream *other;
    hr_event *event;
    hr_buffer *y = make_floats(4, 0);
    OK(hr_stream_create(device, NULL, &other));
    OK(hr_event_create(device, NULL, &event));
    OK(hr_stream_wait_stream(other, stream));
    delay(other);
    OK(hr_launch(other, fill, HR_LAUNCH(.threads = HR_DIM(4)), HR_ARGS(y, 1, 4)));
    OK(hr_event_record(event, other));
    OK(hr_stream_wait_event(stream, event));
    stall(other);
    OK(hr_event_record(event, other));
    assert_floats(y, 1);
    assert_int_equal(hr_stream_sync(other, 0), HR_ERROR_TIMEOUT);
    hr_event_release(event);
    hr_stream_release(other);
    hr_buffer_release(y);
}

static void our_own_handle_comes_back_as_our_stream(void **state) {
    (void)state;
    atomic_int releases = 0;
    const hr_owner owner = {count_release, &releases};
    hr_stream *same, *borrowed;
    OK(hr_stream_wrap(NULL, hr_stream_native(stream), &owner, &same));
    OK(hr_stream_wrap(NULL, HR_STREAM_PER_THREAD, &owner, &borrowed));
    assert_ptr_equal(same, stream);
    assert_true(hr_stream_is_borrowed(borrowed) && hr_stream_device(borrowed) == device);
    assert_int_equal(releases, 1);
    hr_stream_release(borrowed);
    assert_int_equal(releases, 2);
    hr_stream_release(same);
}

static bool always(void) {
    return true;
}

static void an_interrupt_ends_a_wait(void **state) {
    (void)state;
    stall(stream);
    hr_set_interrupt_check(always);
    const hr_status status = hr_stream_sync(stream, HR_FOREVER);
    hr_set_interrupt_check(NULL);
    assert_int_equal(status, HR_ERROR_INTERRUPTED);
    assert_int_equal(hr_stream_sync(stream, 0), HR_ERROR_TIMEOUT);
}

static void work_behind_a_wait_runs_unless_a_fault_came_before_it(void **state) {
    (void)state;
    hr_stream *other;
    hr_buffer *y = make_floats(4, 0);
    OK(hr_stream_create(device, NULL, &other));
    OK(hr_launch(stream, fill, HR_LAUNCH(.threads = HR_DIM(8)),
                 HR_ARGS(y, 0, hr_device_is_cpu(device) ? 5 : 4)));
    OK(hr_stream_wait_stream(other, stream));
    OK(hr_launch(other, fill, HR_LAUNCH(.threads = HR_DIM(4)), HR_ARGS(y, 1, 4)));
    if (hr_device_is_cpu(device)) {
        REFUSED(HR_ERROR_DEVICE, "fill", hr_stream_sync(other, HR_FOREVER));
        REFUSED(HR_ERROR_DEVICE, "fill", hr_stream_sync(stream, HR_FOREVER));
    }
    OK(hr_stream_sync(other, HR_FOREVER));
    assert_floats(y, hr_device_is_cpu(device) ? 0 : 1);
    hr_stream_release(other);
    hr_buffer_release(y);
}

enum { THREADS = 8, ROUNDS = 60, SHARED_STREAMS = 3 };

static struct {
    hr_stream *streams[SHARED_STREAMS];
    hr_buffer *ones;
    atomic_int failures;
} shared;

/* cmocka's checks work on one thread only. */
static void note(hr_status status) {
    shared.failures += status != HR_OK;
}

static void *make_use_and_drop(void *seed) {
    uint64_t random = (uintptr_t)seed;
    for (int round = 0; round < ROUNDS && !shared.failures; round++) {
        hr_stream *first = shared.streams[random_below(&random, SHARED_STREAMS)], *second = NULL;
        hr_buffer *y = NULL;
        float result = 0;
        note(round % 2 ? hr_stream_create(device, NULL, &second)
                       : hr_stream_wrap(device, HR_STREAM_PER_THREAD, NULL, &second));
        note(hr_buffer_allocate(first, sizeof result, NULL, &y));
        note(hr_launch(second, fill, HR_LAUNCH(.threads = HR_DIM(1)), HR_ARGS(y, round, 1)));
        note(hr_stream_wait_stream(first, second));
        note(hr_launch(first, saxpy, HR_LAUNCH(.threads = HR_DIM(1)),
                       HR_ARGS(1, shared.ones, y, 1)));
        note(hr_buffer_read(first, &result, y, sizeof result));
        note(hr_launch(second, saxpy, HR_LAUNCH(.threads = HR_DIM(1)),
                       HR_ARGS(1, shared.ones, y, 1)));
        shared.failures += result != (float)round + 1;
        hr_stream_release(second);
        hr_buffer_release(y);
    }
    return NULL;
}

static void threads_share_streams_kernels_and_buffers(void **state) {
    (void)state;
    no_memcheck("the tool can deadlock when a thread ends that has used its default stream");
    pthread_t threads[THREADS];
    shared.ones = make_floats(1, 1);
    OK(hr_stream_sync(stream, HR_FOREVER));
    for (int i = 0; i < SHARED_STREAMS; i++)
        OK(hr_stream_create(device, NULL, &shared.streams[i]));
    for (uintptr_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, make_use_and_drop, (void *)i), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(shared.failures, 0);
    for (int i = 0; i < SHARED_STREAMS; i++)
        hr_stream_release(shared.streams[i]);
    hr_buffer_release(shared.ones);
}

static void work_is_ordered_both_ways_with_a_stream_that_has_been_handed_the_memory(void **state) {
    (void)state;
    for (int way = 0; way < 3; way++) {
        hr_stream *theirs;
        hr_graph *graph;
        hr_executable *executable;
        hr_tensor tensor;
        DLManagedTensorVersioned *exported;
        hr_buffer *x = make_floats(4, 1), *seen = make_floats(4, 0);
        const hr_launch_config *four = HR_LAUNCH(.threads = HR_DIM(4));
        OK(hr_stream_create(device, NULL, &theirs));
        OK(hr_graph_create(device, &graph));
        OK(hr_graph_add(
            graph,
            HR_WORK(HR_NODE_KERNEL, .kernel = fill, .config = four, .args = HR_ARGS(x, 10, 4)),
            NULL, 0, NULL));
        OK(hr_graph_instantiate(graph, NULL, &executable));
        OK(hr_tensor_from_buffer(&tensor, x, HR_DTYPE(HR_FLOAT, 32), 1, &(int64_t){4}, NULL));
        OK(hr_tensor_hand_over(&tensor, theirs));
        OK(hr_tensor_export(&tensor, &exported));
        hr_tensor hidden = tensor;
        hidden.flags |= HR_TENSOR_ORDERED;
        delay(theirs);
        OK(hr_launch(theirs, saxpy, four, HR_ARGS(1, &hidden, seen, 4)));
        if (way == 2) exported->deleter(exported);
        OK(way == 1 ? hr_executable_launch(executable, stream)
                    : hr_launch(stream, fill, four, HR_ARGS(x, 10, 4)));
        if (way < 2) {
            delay(stream);
            OK(hr_buffer_fill(stream, x, &(float){100}, sizeof(float)));
            OK(hr_launch(theirs, saxpy, four, HR_ARGS(1, &hidden, seen, 4)));
            exported->deleter(exported);
        }
        assert_floats(seen, way < 2 ? 101 : 1);
        hr_executable_release(executable);
        hr_graph_release(graph);
        hr_stream_release(theirs);
        hr_buffer_release(x);
        hr_buffer_release(seen);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(work_is_ordered_both_ways_with_a_stream_that_has_been_handed_the_memory),
        TEST(every_wait_times_out),
        TEST(a_wait_is_for_the_record_that_came_before_it),
        TEST(our_own_handle_comes_back_as_our_stream),
        TEST(an_interrupt_ends_a_wait),
        TEST(work_behind_a_wait_runs_unless_a_fault_came_before_it),
        TEST(threads_share_streams_kernels_and_buffers),
    };
    return RUN_ON_EACH_DEVICE(tests);
}
