/* Completion queues, and waiting for any of several streams. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "support.h"

#define MILLISECOND UINT64_C(1000000)
#define PATIENCE (10000 * MILLISECOND)

static hr_completion_queue *queue;
static hr_stream *other;

static int begin(void **state) {
    set_up(state);
    OK(hr_completion_queue_create(&queue));
    OK(hr_stream_create(device, NULL, &other));
    return 0;
}

static int end(void **state) {
    hr_completion_queue_release(queue);
    hr_stream_release(other);
    return tear_down(state);
}

#define QUEUE_TEST(function) cmocka_unit_test_setup_teardown(function, begin, end)

static bool is_readable(int milliseconds) {
    struct pollfd wanted = {.fd = hr_completion_queue_descriptor(queue), .events = POLLIN};
    return poll(&wanted, 1, milliseconds) == 1;
}

static void assert_next(uint64_t tag, hr_status status) {
    hr_completion next;
    size_t count;
    OK(hr_completion_queue_take(queue, PATIENCE, &next, 1, &count));
    assert_int_equal(count, 1);
    assert_int_equal(next.tag, tag);
    assert_int_equal(next.status, status);
}

static void assert_none(void) {
    hr_completion next;
    size_t count = 1;
    OK(hr_completion_queue_take(queue, 5 * MILLISECOND, &next, 1, &count));
    assert_int_equal(count, 0);
}

static void the_descriptor_is_readable_while_there_is_a_completion(void **state) {
    (void)state;
    stall(stream);
    OK(hr_completion_queue_add_stream(queue, stream, 1));
    OK(hr_completion_queue_add_stream(queue, stream, UINT64_MAX));
    assert_false(is_readable(20));
    resume();
    assert_true(is_readable(10000));
    assert_next(1, HR_OK);
    assert_true(is_readable(10000));
    assert_next(UINT64_MAX, HR_OK);
    assert_false(is_readable(0));
}

static void a_wait_covers_its_own_work_and_no_more(void **state) {
    (void)state;
    delay(stream);
    OK(hr_completion_queue_add_stream(queue, stream, 1));
    stall(stream);
    OK(hr_completion_queue_add_stream(queue, stream, 2));
    assert_next(1, HR_OK);
    OK(hr_completion_queue_add_stream(queue, other, 3));
    assert_next(3, HR_OK);
    assert_none();
    resume();
    assert_next(2, HR_OK);
}

static void a_polled_queue_is_left_to_its_caller(void **state) {
    (void)state;
    hr_completion_queue_set_polled(queue, true);
    OK(hr_completion_queue_add_stream(queue, stream, 1));
    assert_false(is_readable(10));
    assert_next(1, HR_OK);
    delay(stream);
    OK(hr_completion_queue_add_stream(queue, stream, 2));
    assert_next(2, HR_OK);
    delay(stream);
    OK(hr_completion_queue_add_stream(queue, stream, 3));
    hr_completion_queue_set_polled(queue, false);
    assert_true(is_readable(10000));
    assert_next(3, HR_OK);
}

static void events_come_in_their_streams_order_however_they_are_added(void **state) {
    (void)state;
    enum { COUNT = 500, AHEAD = 200 };
    hr_event *events[COUNT];
    size_t order[COUNT];
    uint64_t seed = 1;
    hr_completion_queue_set_polled(queue, true);
    for (size_t i = 0; i < COUNT; i++) {
        if (i == AHEAD) stall(stream);
        OK(hr_event_create(device, NULL, &events[i]));
        OK(hr_event_record(events[i], stream));
        const size_t place = random_below(&seed, (uint32_t)i + 1);
        order[i] = place == i ? i : order[place];
        order[place] = i;
    }
    for (size_t i = 0; i < COUNT; i++) {
        OK(hr_completion_queue_add_event(queue, events[order[i]], order[i]));
        OK(hr_event_record(events[order[i]], other));
        hr_event_release(events[order[i]]);
    }
    for (size_t i = 0; i < COUNT; i++) {
        if (i == AHEAD) {
            assert_none();
            resume();
        }
        assert_next(i, HR_OK);
    }
}

static void a_wait_for_an_unrecorded_event_follows_no_later_record(void **state) {
    (void)state;
    hr_event *event;
    hr_completion_queue_set_polled(queue, true);
    OK(hr_event_create(device, NULL, &event));
    stall(stream);
    OK(hr_completion_queue_add_event(queue, event, 1));
    OK(hr_event_record(event, stream));
    assert_next(1, HR_OK);
    assert_int_equal(hr_event_sync(event, 0), HR_ERROR_TIMEOUT);
    hr_event_release(event);
}

static void a_wait_outlasts_its_stream(void **state) {
    (void)state;
    no_memcheck("destroying a stream waits for its work under the tool");
    stall(other);
    OK(hr_completion_queue_add_stream(queue, other, 1));
    hr_stream_release(other);
    other = NULL;
    assert_none();
    resume();
    assert_next(1, HR_OK);
}

static void releasing_a_queue_with_waits_closes_its_descriptor(void **state) {
    (void)state;
    hr_event *event;
    const int descriptor = hr_completion_queue_descriptor(queue);
    stall(stream);
    OK(hr_event_create(device, NULL, &event));
    OK(hr_completion_queue_add_event(queue, event, 0));
    OK(hr_event_record(event, stream));
    OK(hr_completion_queue_add_event(queue, event, 1));
    OK(hr_completion_queue_add_stream(queue, stream, 2));
    hr_event_release(event);
    hr_completion_queue_release(hr_completion_queue_retain(queue));
    assert_true(is_readable(5000));
    assert_next(0, HR_OK);
    OK(hr_completion_queue_add_stream(queue, other, 3));
    usleep(10000);
    hr_completion_queue_release(queue);
    queue = NULL;
    assert_int_equal(fcntl(descriptor, F_GETFD), -1);
}

/* A fault would end the process's use of a GPU. */
static void a_fault_reaches_each_wait_with_its_message(void **state) {
    (void)state;
    if (!hr_device_is_cpu(device)) return;
    hr_kernel *trap = compile_kernel("__global__ void boom() { __trap(); }", "boom");
    hr_completion batch[4];
    size_t count, index = 0;
    hr_completion_queue_set_polled(queue, true);
    OK(hr_completion_queue_add_stream(queue, stream, 0));
    delay(stream);
    OK(hr_launch(stream, trap, HR_LAUNCH(.threads = HR_DIM(1)), hr_args_make(NULL, 0)));
    OK(hr_completion_queue_add_stream(queue, stream, 1));
    OK(hr_completion_queue_add_stream(queue, stream, 2));
    stall(other);
    hr_stream *const both[] = {other, stream};
    REFUSED(HR_ERROR_DEVICE, "boom", hr_stream_sync_any(both, 2, PATIENCE, &index));
    assert_int_equal(index, 1);
    OK(hr_completion_queue_take(queue, 0, batch, 4, &count));
    assert_int_equal(count, 2);
    assert_int_equal(batch[0].status, HR_OK);
    REFUSED(HR_ERROR_DEVICE, "boom", batch[1].status);
    assert_next(2, HR_ERROR_DEVICE);
    OK(hr_completion_queue_add_stream(queue, stream, 3));
    assert_next(3, HR_OK);
    hr_kernel_release(trap);
}

static void a_sync_of_any_gives_the_first_stream_to_finish(void **state) {
    (void)state;
    no_memcheck("the tool runs one kernel at a time");
    hr_stream *const both[] = {stream, other};
    size_t index = 9;
    stall(stream);
    OK(hr_stream_sync_any(both, 2, PATIENCE, &index));
    assert_int_equal(index, 1);
    delay(other);
    OK(hr_stream_sync_any(both, 2, PATIENCE, &index));
    assert_int_equal(index, 1);
    OK(hr_stream_sync(other, 0));
    stall(other);
    REFUSED(HR_ERROR_TIMEOUT, "not done", hr_stream_sync_any(both, 2, 0, &index));
    REFUSED(HR_ERROR_TIMEOUT, "not done", hr_stream_sync_any(both, 2, MILLISECOND, &index));
}

static void a_capture_is_refused_and_survives_the_waits_from_before_it(void **state) {
    (void)state;
    const hr_capture_options options = {.size = sizeof options, .mode = HR_CAPTURE_GLOBAL};
    hr_graph *graph;
    hr_event *event;
    size_t index;
    OK(hr_graph_create(device, &graph));
    OK(hr_event_create(device, NULL, &event));
    delay(stream);
    OK(hr_event_record(event, stream));
    OK(hr_completion_queue_add_event(queue, event, 1));
    OK(hr_completion_queue_add_stream(queue, stream, 2));
    OK(hr_graph_begin_capture(graph, stream, &options));
    OK(hr_event_record(event, stream));
    REFUSED(HR_ERROR_STATE, "captur", hr_completion_queue_add_stream(queue, stream, 3));
    REFUSED(HR_ERROR_STATE, "captur", hr_completion_queue_add_event(queue, event, 3));
    REFUSED(HR_ERROR_STATE, "captur", hr_stream_sync_any(&stream, 1, PATIENCE, &index));
    assert_next(1, HR_OK);
    assert_next(2, HR_OK);
    OK(hr_graph_end_capture(graph));
    hr_graph_release(graph);
    hr_event_release(event);
}

static bool always(void) {
    return true;
}

static void an_interrupt_ends_a_take_and_loses_nothing(void **state) {
    (void)state;
    hr_completion next;
    size_t count;
    stall(stream);
    OK(hr_completion_queue_add_stream(queue, stream, 1));
    hr_set_interrupt_check(always);
    const hr_status status = hr_completion_queue_take(queue, PATIENCE, &next, 1, &count);
    usleep(60000);
    hr_set_interrupt_check(NULL);
    assert_int_equal(status, HR_ERROR_INTERRUPTED);
    assert_none();
    resume();
    assert_next(1, HR_OK);
}

static void bad_arguments_are_refused(void **state) {
    (void)state;
    hr_stream *const streams[] = {stream, NULL};
    hr_completion next;
    size_t count;
    REFUSED(HR_ERROR_INVALID, "NULL", hr_completion_queue_create(NULL));
    REFUSED(HR_ERROR_INVALID, "`stream`", hr_completion_queue_add_stream(queue, NULL, 0));
    REFUSED(HR_ERROR_INVALID, "`event`", hr_completion_queue_add_event(queue, NULL, 0));
    REFUSED(HR_ERROR_INVALID, "room", hr_completion_queue_take(queue, 0, &next, 0, &count));
    REFUSED(HR_ERROR_INVALID, "a stream", hr_stream_sync_any(streams, 0, 0, &count));
    REFUSED(HR_ERROR_INVALID, "NULL", hr_stream_sync_any(streams, 2, 0, &count));
}

enum { THREADS = 4, EACH = 1000 };
static atomic_int times_taken[THREADS * EACH], taken_in_all, next_thread;

static void take_some(uint64_t timeout) {
    hr_completion batch[8];
    size_t count = 0;
    if (hr_completion_queue_take(queue, timeout, batch, 8, &count) != HR_OK) return;
    for (size_t i = 0; i < count; i++)
        times_taken[batch[i].tag] += batch[i].status == HR_OK;
    taken_in_all += (int)count;
}

static void *add_and_take(void *event) {
    uint64_t seed = (uint64_t)next_thread++, tag = seed * EACH;
    for (int i = 0; i < EACH; i++, tag++) {
        hr_stream *chosen = random_below(&seed, 2) ? stream : other;
        if (random_below(&seed, 8) == 0)
            (void)hr_launch(chosen, fill, HR_LAUNCH(.threads = HR_DIM(1)), HR_ARGS(NULL, 0.0f, 0));
        if (random_below(&seed, 2) || hr_event_record(event, chosen) != HR_OK)
            (void)hr_completion_queue_add_stream(queue, chosen, tag);
        else
            (void)hr_completion_queue_add_event(queue, event, tag);
        if (random_below(&seed, 4) == 0) take_some(0);
    }
    for (int tries = 0; tries < 10000 && taken_in_all < THREADS * EACH; tries++)
        take_some(MILLISECOND);
    return NULL;
}

static void threads_that_share_a_queue_take_each_completion_once(void **state) {
    (void)state;
    pthread_t threads[THREADS];
    hr_event *event;
    taken_in_all = next_thread = 0;
    OK(hr_event_create(device, NULL, &event));
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, add_and_take, event), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    hr_event_release(event);
    for (int i = 0; i < THREADS * EACH; i++)
        assert_int_equal(atomic_exchange(&times_taken[i], 0), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        QUEUE_TEST(the_descriptor_is_readable_while_there_is_a_completion),
        QUEUE_TEST(a_wait_covers_its_own_work_and_no_more),
        QUEUE_TEST(a_polled_queue_is_left_to_its_caller),
        QUEUE_TEST(events_come_in_their_streams_order_however_they_are_added),
        QUEUE_TEST(a_wait_for_an_unrecorded_event_follows_no_later_record),
        QUEUE_TEST(a_wait_outlasts_its_stream),
        QUEUE_TEST(releasing_a_queue_with_waits_closes_its_descriptor),
        QUEUE_TEST(a_fault_reaches_each_wait_with_its_message),
        QUEUE_TEST(a_sync_of_any_gives_the_first_stream_to_finish),
        QUEUE_TEST(a_capture_is_refused_and_survives_the_waits_from_before_it),
        QUEUE_TEST(an_interrupt_ends_a_take_and_loses_nothing),
        QUEUE_TEST(bad_arguments_are_refused),
        QUEUE_TEST(threads_that_share_a_queue_take_each_completion_once),
    };
    return RUN_ON_EACH_DEVICE(tests);
}
