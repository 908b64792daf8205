/* Sixteen threads make, use, capture, swap and drop objects that they share. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "support.h"

enum { THREADS = 16, ROUNDS = 60, SLOTS = 4, COUNT = 8, SIZE = COUNT * sizeof(float) };

/* Each shared buffer holds ones, and is only read. */
typedef struct shelf {
    hr_stream *stream;
    hr_buffer *ones;
    hr_event *event;
} shelf;

static pthread_mutex_t shelf_lock = PTHREAD_MUTEX_INITIALIZER;
static shelf shelves[SLOTS];
static hr_completion_queue *queue;
static atomic_int failures, waits, host_calls, host_releases;

/* cmocka's checks work on its own thread alone. */
static void note(hr_status status, const char *call) {
    if (status == HR_OK) return;
    failures++;
    fprintf(stderr, "%s: %s\n", call, hr_error_message());
}

#define DO(call) note(call, #call)

static shelf make_shelf(uint64_t *seed) {
    static const hr_memory_kind kinds[] = {HR_MEMORY_DEVICE, HR_MEMORY_DEVICE, HR_MEMORY_PINNED};
    const hr_stream_options options = {sizeof options, .blocking = !random_below(seed, 4)};
    shelf made = {0};
    hr_resource *resource = NULL;
    DO(hr_stream_create(device, &options, &made.stream));
    DO(hr_event_create(device, NULL, &made.event));
    DO(hr_resource_default(device, kinds[random_below(seed, 3)], &resource));
    DO(hr_buffer_allocate(made.stream, SIZE, resource, &made.ones));
    DO(hr_buffer_fill(made.stream, made.ones, &(float){1}, sizeof(float)));
    DO(hr_event_record(made.event, made.stream));
    return made;
}

static shelf borrow(uint64_t *seed) {
    pthread_mutex_lock(&shelf_lock);
    const shelf *found = &shelves[random_below(seed, SLOTS)];
    const shelf held = {hr_stream_retain(found->stream), hr_buffer_retain(found->ones),
                        hr_event_retain(found->event)};
    pthread_mutex_unlock(&shelf_lock);
    return held;
}

static void drop(shelf held) {
    hr_stream_release(held.stream);
    hr_buffer_release(held.ones);
    hr_event_release(held.event);
}

static void replace(uint64_t *seed) {
    const shelf made = make_shelf(seed);
    pthread_mutex_lock(&shelf_lock);
    shelf *slot = &shelves[random_below(seed, SLOTS)];
    const shelf old = *slot;
    *slot = made;
    pthread_mutex_unlock(&shelf_lock);
    drop(old);
}

static hr_status add(hr_stream *on, hr_buffer *ones, hr_buffer *sum) {
    return hr_launch(on, saxpy, HR_LAUNCH(.threads = HR_DIM(COUNT), .block = HR_DIM(COUNT)),
                     HR_ARGS(1, ones, sum, COUNT));
}

/* Does the same by way of a graph, which it captures and drops with the launch pending. */
static void add_by_graph(hr_stream *on, hr_buffer *ones, hr_buffer *sum) {
    hr_stream *capturing = NULL;
    hr_graph *graph = NULL;
    hr_executable *executable = NULL;
    DO(hr_stream_create(device, NULL, &capturing));
    DO(hr_graph_create(device, &graph));
    DO(hr_graph_begin_capture(graph, capturing, NULL));
    DO(add(capturing, ones, sum));
    DO(hr_graph_end_capture(graph));
    DO(hr_graph_instantiate(graph, NULL, &executable));
    hr_graph_release(graph);
    DO(hr_executable_launch(executable, on));
    hr_executable_release(executable);
    hr_stream_release(capturing);
}

static void meddle(uint64_t *seed, shelf held) {
    hr_completion completion;
    size_t count = 0;
    switch (random_below(seed, 8)) {
    case 0: replace(seed); break;
    case 1: DO(hr_event_record(held.event, held.stream)); break;
    case 2: DO(hr_buffer_sync(held.ones, HR_FOREVER)); break;
    case 3:
        DO(hr_completion_queue_add_stream(queue, held.stream, 0));
        DO(hr_completion_queue_take(queue, 0, &completion, 1, &count));
        waits += 1 - (int)count;
        break;
    case 4:
        host_calls++;
        DO(hr_launch_host(held.stream, count_release, &host_releases, NULL));
        break;
    default: break;
    }
}

/* Adds shared ones to a sum of its own, on another shared stream each time. */
static void *work(void *data) {
    uint64_t seed = (uintptr_t)data;
    hr_stream *mine = NULL;
    hr_buffer *sum = NULL;
    float values[COUNT] = {0};
    DO(hr_stream_wrap(device, HR_STREAM_PER_THREAD, NULL, &mine));
    DO(hr_buffer_allocate(mine, SIZE, NULL, &sum));
    DO(hr_buffer_fill(mine, sum, "", 1));
    for (int round = 0; round < ROUNDS && !failures; round++) {
        const shelf source = borrow(&seed), runner = borrow(&seed);
        DO(hr_stream_wait_event(runner.stream, source.event));
        DO(hr_buffer_hand_over(sum, runner.stream));
        if (random_below(&seed, 8))
            DO(add(runner.stream, source.ones, sum));
        else
            add_by_graph(runner.stream, source.ones, sum);
        meddle(&seed, source);
        drop(source);
        drop(runner);
    }
    DO(hr_buffer_hand_over(sum, mine));
    DO(hr_buffer_read(mine, values, sum, SIZE));
    failures += values[0] != ROUNDS || values[COUNT - 1] != ROUNDS;
    hr_buffer_release(sum);
    hr_stream_release(mine);
    return NULL;
}

static void run_threads(bool is_checking) {
    const bool was_checking = hr_is_checking();
    pthread_t threads[THREADS];
    uint64_t seed = 0;
    hr_set_checking(is_checking);
    OK(hr_completion_queue_create(&queue));
    for (int i = 0; i < SLOTS; i++)
        shelves[i] = make_shelf(&seed);
    for (uintptr_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work, (void *)i), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    hr_set_checking(was_checking);
    for (int i = 0; i < SLOTS; i++)
        drop(shelves[i]);
    assert_int_equal(failures, 0);
    for (size_t count = 1; waits && count; waits -= (int)count)
        OK(hr_completion_queue_take(queue, 10000000000, &(hr_completion){0}, 1, &count));
    hr_completion_queue_release(queue);
    assert_int_equal(waits, 0);
    assert_true(eventually(&host_releases, host_calls));
}

static void each_thread_gets_its_sum(void **state) {
    (void)state;
    run_threads(false);
}

static void the_race_check_raises_no_alarm_among_threads(void **state) {
    (void)state;
    run_threads(true);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(each_thread_gets_its_sum),
                                       TEST(the_race_check_raises_no_alarm_among_threads)};
    return RUN_ON_EACH_DEVICE(tests);
}
