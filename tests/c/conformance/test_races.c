/* The race check: against an oracle that keeps every command's ancestors and bytes, and at its
 * limits. */
#include <stdio.h>
#include <unistd.h>

#include "support.h"
#include <headrace/interop.h>

enum { STREAMS = 5, EVENTS = 3, BUFFERS = 2, BYTES = 64, MOST_COMMANDS = 64 };

static const char source[] =
    "#include <headrace/tensor.cuh>\n"
    "__global__ void touch(hr::tensor<const unsigned char, 2>, hr::tensor<unsigned char, 2>) {}\n";

/* A bit for each command, or for each byte of a buffer. */
typedef uint64_t set;

typedef struct program {
    uint64_t seed;
    hr_kernel *touch;
    hr_stream *streams[STREAMS]; /* the default stream, two that are blocking, and the rest */
    hr_event *events[EVENTS];
    hr_buffer *buffers[BUFFERS];

    set stream_ends[STREAMS], event_ends[EVENTS], uses[BUFFERS], retired_blocking, done;
    set bytes[MOST_COMMANDS][BUFFERS][2];
    int commands, races;
} program;

static uint32_t pick(program *self, uint32_t limit) {
    return random_below(&self->seed, limit);
}

static bool is_blocking(uint32_t index) {
    return index <= 2;
}

static set *end_of(program *self, uint32_t index) {
    set *ends = self->stream_ends;
    if (is_blocking(index))
        ends[index] |= index ? ends[0] : ends[1] | ends[2] | self->retired_blocking;
    return &ends[index];
}

/* The buffer's bytes, for the test to order. */
static const hr_tensor *unordered(hr_buffer *buffer, hr_dtype dtype, hr_tensor *tensor) {
    const int64_t count = (int64_t)hr_buffer_size(buffer) * 8 / dtype.bits;
    OK(hr_tensor_from_buffer(tensor, buffer, dtype, 1, &count, NULL));
    tensor->flags |= HR_TENSOR_ORDERED;
    return tensor;
}

#define BYTES(buffer) unordered(buffer, HR_DTYPE(HR_UINT, 8), &(hr_tensor){0})
#define FLOATS(buffer) unordered(buffer, HR_DTYPE(HR_FLOAT, 32), &(hr_tensor){0})

static set pick_slice(program *self, uint32_t buffer, hr_tensor *tensor) {
    OK(hr_tensor_from_buffer(tensor, self->buffers[buffer], HR_DTYPE(HR_UINT, 8), 2,
                             (int64_t[]){8, 8}, NULL));
    for (int axis = 0; axis < 2; axis++) {
        const int64_t start = pick(self, 8), step = 1 + pick(self, 3);
        const int64_t count = 1 + pick(self, (uint32_t)((7 - start) / step + 1));
        if (pick(self, 2))
            OK(hr_tensor_slice(tensor, axis, start, count, step));
        else
            OK(hr_tensor_slice(tensor, axis, 7 - start, count, -step));
    }
    tensor->flags |= HR_TENSOR_ORDERED;
    const ptrdiff_t first = (char *)tensor->data - (char *)hr_buffer_native(self->buffers[buffer]);
    set bytes = 0;
    for (int64_t row = 0; row < tensor->shape[0]; row++)
        for (int64_t column = 0; column < tensor->shape[1]; column++)
            bytes |= (set)1 << (first + row * tensor->strides[0] + column * tensor->strides[1]);
    return bytes;
}

/* The export ends at once, so that later ones are not ordered with its stream. */
static void lend_briefly(hr_buffer *buffer, hr_stream *borrower) {
    hr_tensor tensor;
    DLManagedTensorVersioned *exported;
    OK(hr_buffer_hand_over(buffer, borrower));
    OK(hr_tensor_from_buffer(&tensor, buffer, HR_DTYPE(HR_UINT, 8), 0, NULL, NULL));
    OK(hr_tensor_export(&tensor, &exported));
    exported->deleter(exported);
}

static bool conflict(set a[BUFFERS][2], set b[BUFFERS][2]) {
    for (int i = 0; i < BUFFERS; i++)
        if ((a[i][1] & (b[i][0] | b[i][1])) || (a[i][0] & b[i][1])) return true;
    return false;
}

static bool races_behind(program *self, set ancestors, set bytes[BUFFERS][2]) {
    for (int other = 0; other < self->commands; other++)
        if (!((ancestors | self->done) >> other & 1) && conflict(bytes, self->bytes[other]))
            return true;
    return false;
}

static void expect_verdict(program *self, bool is_race, hr_status status) {
    if (status != (is_race ? HR_ERROR_RACE : HR_OK))
        fail_call("a command", status, is_race ? "a race" : "HR_OK", __FILE__, __LINE__);
    self->races += is_race;
}

static void keep(program *self, set *end, set bytes[BUFFERS][2]) {
    *end |= (set)1 << self->commands;
    for (int i = 0; i < BUFFERS; i++)
        if (bytes[i][0] | bytes[i][1]) self->uses[i] |= *end;
    memcpy(self->bytes[self->commands++], bytes, sizeof self->bytes[0]);
}

static void judge(program *self, uint32_t index, set bytes[BUFFERS][2], hr_status status) {
    set *end = end_of(self, index);
    const bool is_race = races_behind(self, *end, bytes);
    expect_verdict(self, is_race, status);
    if (!is_race) keep(self, end, bytes);
}

static void pick_arguments(program *self, hr_tensor tensors[2], set bytes[BUFFERS][2]) {
    for (int is_written = 0; is_written < 2; is_written++) {
        const uint32_t buffer = pick(self, BUFFERS);
        bytes[buffer][is_written] = pick_slice(self, buffer, &tensors[is_written]);
    }
}

static void launch(program *self, uint32_t index) {
    set bytes[BUFFERS][2] = {{0}};
    hr_tensor tensors[2];
    pick_arguments(self, tensors, bytes);
    judge(self, index, bytes,
          hr_launch(self->streams[index], self->touch,
                    HR_LAUNCH(.grid = HR_DIM(1), .block = HR_DIM(1)),
                    HR_ARGS(&tensors[0], &tensors[1])));
}

static hr_node *add_touch(program *self, hr_graph *graph, set bytes[BUFFERS][2]) {
    hr_tensor tensors[2];
    hr_node *node;
    pick_arguments(self, tensors, bytes);
    OK(hr_graph_add(graph,
                    HR_WORK(HR_NODE_KERNEL, .kernel = self->touch,
                            .config = HR_LAUNCH(.threads = HR_DIM(1)),
                            .args = HR_ARGS(&tensors[0], &tensors[1])),
                    NULL, 0, &node));
    return node;
}

/* Adds a node that records or awaits an event, as it is or within a child. */
static hr_node *add_event_node(program *self, hr_graph *graph, hr_node_kind kind, uint32_t event) {
    const hr_work *work = HR_WORK(kind, .event = self->events[event]);
    hr_graph *child;
    hr_node *node;
    OK(hr_graph_create(device, &child));
    OK(hr_graph_add(child, work, NULL, 0, NULL));
    OK(hr_graph_add(graph, pick(self, 2) ? work : HR_WORK(HR_NODE_CHILD, .child = child), NULL, 0,
                    &node));
    hr_graph_release(child);
    return node;
}

/* Some of a graph's kernels come before a record node, or after a wait node. */
static void launch_graph(program *self, uint32_t index, uint32_t event, bool is_record) {
    enum { NODES = 3 };
    if (self->commands + NODES > MOST_COMMANDS) return;
    set bytes[NODES][BUFFERS][2] = {{{0}}}, kin[NODES] = {0}, tied = 0;
    hr_node *nodes[NODES];
    hr_graph *graph;
    hr_executable *executable;
    OK(hr_graph_create(device, &graph));
    for (int i = NODES; i--;)
        nodes[i] = add_touch(self, graph, bytes[i]);
    hr_node *hinge = add_event_node(self, graph, is_record ? HR_NODE_RECORD : HR_NODE_WAIT, event);
    for (int i = 0; i < NODES; i++) {
        kin[i] = (set)1 << i; /* itself and its ancestors */
        for (int j = 0; j < i; j++) {
            if (!conflict(bytes[i], bytes[j]) && pick(self, 4)) continue;
            OK(hr_node_connect(nodes[j], nodes[i]));
            kin[i] |= kin[j];
        }
        if (pick(self, 3)) continue;
        OK(is_record ? hr_node_connect(nodes[i], hinge) : hr_node_connect(hinge, nodes[i]));
        tied |= is_record ? kin[i] : (set)1 << i;
    }
    set *end = end_of(self, index);
    const set awaited = is_record ? 0 : self->event_ends[event];
    bool is_race = false;
    for (int i = 0; i < NODES; i++)
        is_race |= races_behind(self, *end | (kin[i] & tied ? awaited : 0), bytes[i]);
    OK(hr_graph_instantiate(graph, NULL, &executable));
    expect_verdict(self, is_race, hr_executable_launch(executable, self->streams[index]));
    hr_executable_release(executable);
    hr_graph_release(graph);
    if (is_race) return;
    if (is_record) self->event_ends[event] = *end | tied << self->commands;
    /* A wait for a buffer's work covers the whole launch. */
    *end |= awaited | (((set)1 << NODES) - 1) << self->commands;
    for (int i = 0; i < NODES; i++)
        keep(self, end, bytes[i]);
}

static void fill_or_copy(program *self, uint32_t index, uint32_t buffer) {
    const uint32_t size = 1 + pick(self, 8), is_copy = pick(self, 2);
    set bytes[BUFFERS][2] = {{0}};
    hr_buffer *parts[2];
    for (uint32_t side = 0; side < 2; side++) {
        const uint32_t offset = pick(self, BYTES - size + 1);
        OK(hr_buffer_slice(self->buffers[buffer ^ side], offset, size, &parts[side]));
        if (!side || is_copy) bytes[buffer ^ side][!side] = (((set)1 << size) - 1) << offset;
    }
    hr_stream *chosen = self->streams[index];
    judge(self, index, bytes,
          is_copy ? hr_tensor_copy(chosen, BYTES(parts[0]), BYTES(parts[1]))
                  : hr_tensor_fill(chosen, BYTES(parts[0]), HR_ARG(0)));
    hr_buffer_release(parts[0]);
    hr_buffer_release(parts[1]);
}

static void replace_buffer(program *self, uint32_t index, uint32_t buffer) {
    hr_buffer_release(self->buffers[buffer]);
    OK(hr_buffer_allocate(self->streams[index], BYTES, NULL, &self->buffers[buffer]));
    self->uses[buffer] = 0;
    for (int i = 0; i < self->commands; i++)
        self->bytes[i][buffer][0] = self->bytes[i][buffer][1] = 0;
}

static void replace_stream(program *self, uint32_t index) {
    hr_stream_release(self->streams[index]);
    OK(hr_stream_create(device,
                        &(hr_stream_options){sizeof(hr_stream_options), 0, is_blocking(index)},
                        &self->streams[index]));
    if (is_blocking(index)) self->retired_blocking |= self->stream_ends[index];
    self->stream_ends[index] = 0;
}

static void await(program *self, uint32_t index) {
    hr_completion_queue *queue;
    hr_completion completion;
    size_t count;
    OK(hr_completion_queue_create(&queue));
    OK(hr_completion_queue_add_stream(queue, self->streams[index], 0));
    const set covered = *end_of(self, index);
    launch(self, index);
    OK(hr_completion_queue_take(queue, HR_FOREVER, &completion, 1, &count));
    self->done |= covered;
    hr_completion_queue_release(queue);
}

static void wait_on_host(program *self, uint32_t index, uint32_t event, uint32_t buffer) {
    switch (pick(self, 5)) {
    case 0:
        OK(hr_stream_sync(self->streams[index], HR_FOREVER));
        self->done |= *end_of(self, index);
        break;
    case 1:
        OK(hr_event_sync(self->events[event], HR_FOREVER));
        self->done |= self->event_ends[event];
        break;
    case 2:
        OK(hr_buffer_sync(self->buffers[buffer], HR_FOREVER));
        self->done |= self->uses[buffer];
        break;
    case 3: await(self, index); break;
    default: OK(hr_device_sync(device, HR_FOREVER)); self->done |= ((set)1 << self->commands) - 1;
    }
}

static void step(program *self) {
    const uint32_t index = pick(self, STREAMS), other = pick(self, STREAMS);
    const uint32_t event = pick(self, EVENTS), buffer = pick(self, BUFFERS);
    hr_stream *chosen = self->streams[index];
    switch (pick(self, 28)) {
    case 0: wait_on_host(self, index, event, buffer); break;
    case 1: replace_buffer(self, index, buffer); break;
    case 2:
        if (index) replace_stream(self, index);
        break;
    case 3:
        lend_briefly(self->buffers[buffer], chosen);
        *end_of(self, index) |= self->uses[buffer];
        /* The check assumes that another library, which can see such a stream, syncs it. */
        if (!is_blocking(index)) break;
        OK(hr_buffer_sync(self->buffers[buffer], HR_FOREVER));
        self->done |= self->uses[buffer];
        break;
    case 4:
    case 5:
        OK(hr_event_record(self->events[event], chosen));
        self->event_ends[event] = *end_of(self, index);
        break;
    case 6:
    case 7:
        OK(hr_stream_wait_event(chosen, self->events[event]));
        *end_of(self, index) |= self->event_ends[event];
        break;
    case 8:
    case 9:
        OK(hr_stream_wait_stream(chosen, self->streams[other]));
        if (other == index) break;
        const set awaited = *end_of(self, other);
        *end_of(self, index) |= awaited;
        break;
    case 10:
    case 11:
    case 12: fill_or_copy(self, index, buffer); break;
    case 13:
    case 14: launch_graph(self, index, event, true); break;
    case 15:
    case 16: launch_graph(self, index, event, false); break;
    default: launch(self, index);
    }
}

static void random_programs_get_the_oracles_verdicts(void **state) {
    (void)state;
    enum { PROGRAMS = 50 };
    hr_kernel *touch = compile_kernel(source, "touch");
    int races = 0;
    for (uint64_t seed = 0; seed < PROGRAMS; seed++) {
        program self = {seed, touch, .streams = {hr_device_default_stream(device)}};
        for (uint32_t i = 1; i < STREAMS; i++)
            replace_stream(&self, i);
        for (uint32_t i = 0; i < EVENTS; i++)
            OK(hr_event_create(device, NULL, &self.events[i]));
        for (uint32_t i = 0; i < BUFFERS; i++)
            replace_buffer(&self, i, i);
        while (self.commands < MOST_COMMANDS)
            step(&self);
        races += self.races;
        OK(hr_device_sync(device, HR_FOREVER));
        for (uint32_t i = 0; i < STREAMS; i++) {
            if (i) hr_stream_release(self.streams[i]);
            if (i < EVENTS) hr_event_release(self.events[i]);
            if (i < BUFFERS) hr_buffer_release(self.buffers[i]);
        }
    }
    assert_in_range(races, PROGRAMS * 5, PROGRAMS * MOST_COMMANDS);
    hr_kernel_release(touch);
}

/* Every conflict gets an order, but for one that is left out in half of the graphs. The nodes are
 * added backwards, so that their numbers are no order in which they can run. */
static bool build_graph(program *self, hr_graph *graph) {
    enum { NODES = 14 };
    hr_node *nodes[NODES];
    set ancestors[NODES] = {0};
    for (int i = NODES; i--;)
        nodes[i] = add_touch(self, graph, self->bytes[i]);
    const uint32_t careless = pick(self, 2 * NODES);
    bool is_race = false;
    for (uint32_t i = 0; i < NODES; i++) {
        for (uint32_t j = i; j--;) {
            const bool is_needed =
                conflict(self->bytes[i], self->bytes[j]) && !(ancestors[i] >> j & 1);
            if (pick(self, 16) && (!is_needed || i == careless)) {
                is_race |= is_needed;
                continue;
            }
            OK(hr_node_connect(nodes[j], nodes[i]));
            ancestors[i] |= ancestors[j] | (set)1 << j;
        }
    }
    return is_race;
}

static void random_graphs_get_the_oracles_verdicts(void **state) {
    (void)state;
    enum { GRAPHS = 120 };
    hr_kernel *touch = compile_kernel(source, "touch");
    int races = 0;
    for (uint64_t seed = 0; seed < GRAPHS; seed++) {
        program self = {seed, touch, .streams = {stream}};
        hr_graph *graph, *outer;
        hr_executable *executable;
        for (uint32_t i = 0; i < BUFFERS; i++)
            replace_buffer(&self, 0, i);
        OK(hr_graph_create(device, &graph));
        OK(hr_graph_create(device, &outer));
        const bool is_race = build_graph(&self, graph);
        OK(hr_graph_add(outer, HR_WORK(HR_NODE_CHILD, .child = graph), NULL, 0, NULL));
        OK(hr_graph_instantiate(seed % 2 ? graph : outer, NULL, &executable));
        assert_int_equal(hr_executable_launch(executable, stream), is_race ? HR_ERROR_RACE : HR_OK);
        races += is_race;
        hr_executable_release(executable);
        hr_graph_release(outer);
        hr_graph_release(graph);
        for (uint32_t i = 0; i < BUFFERS; i++)
            hr_buffer_release(self.buffers[i]);
    }
    assert_in_range(races, GRAPHS / 8, GRAPHS / 2);
    hr_kernel_release(touch);
}

static hr_status fill_part(hr_stream *on, hr_buffer *buffer, size_t offset, size_t size) {
    hr_buffer *part;
    OK(hr_buffer_slice(buffer, offset, size, &part));
    const hr_status status = hr_tensor_fill(on, BYTES(part), HR_ARG(0));
    hr_buffer_release(part);
    return status;
}

static void a_race_is_described_and_not_queued(void **state) {
    (void)state;
    hr_stream *other;
    char expected[400];
    OK(hr_stream_create(device, NULL, &other));
    hr_check_set_origin("first.c", 10);
    hr_buffer *y = make_floats(8, 1);
    hr_check_set_origin("second.c", 20);
    snprintf(expected, sizeof expected,
             "earlier, a fill writes them on stream %p, at first.c:10\n"
             "  now, fill argument 1 writes them on stream %p, at second.c:20\n"
             "Make stream %p wait for stream %p",
             hr_stream_native(stream), hr_stream_native(other), hr_stream_native(other),
             hr_stream_native(stream));
    REFUSED(HR_ERROR_RACE, "bytes 0 to 32 of the buffer",
            hr_launch(other, fill, HR_LAUNCH(.threads = HR_DIM(8)), HR_ARGS(FLOATS(y), 2, 8)));
    assert_non_null(strstr(hr_error_message(), expected));
    hr_check_set_origin(NULL, 0);
    OK(hr_stream_sync(other, HR_FOREVER));
    assert_floats(y, 1);
    hr_stream_release(other);
    hr_buffer_release(y);
}

/* The nodes are added backwards, so the record that counts is not the last to be added. */
static void an_event_that_a_graph_records_twice_covers_the_later(void **state) {
    (void)state;
    hr_stream *other;
    hr_event *event;
    hr_graph *graph;
    hr_executable *executable;
    hr_node *nodes[4];
    hr_buffer *early = make_floats(1, 0), *late = make_floats(1, 0);
    OK(hr_stream_create(device, NULL, &other));
    OK(hr_event_create(device, NULL, &event));
    OK(hr_graph_create(device, &graph));
    for (int i = 0; i < 4; i++) {
        const hr_work *work =
            HR_WORK(HR_NODE_KERNEL, .kernel = fill, .config = HR_LAUNCH(.threads = HR_DIM(1)),
                    .args = HR_ARGS(i ? early : late, 1, 1));
        OK(hr_graph_add(graph, i % 2 ? HR_WORK(HR_NODE_RECORD, .event = event) : work, NULL, 0,
                        &nodes[i]));
        if (i) OK(hr_node_connect(nodes[i], nodes[i - 1]));
    }
    OK(hr_graph_instantiate(graph, NULL, &executable));
    OK(hr_executable_launch(executable, stream));
    OK(hr_stream_wait_event(other, event));
    OK(fill_part(other, early, 0, 4));
    REFUSED(HR_ERROR_RACE, "in node 0 of a graph", fill_part(other, late, 0, 4));
    hr_executable_release(executable);
    hr_graph_release(graph);
    hr_event_release(event);
    hr_stream_release(other);
    hr_buffer_release(early);
    hr_buffer_release(late);
}

static void only_the_marked_bytes_may_race(void **state) {
    (void)state;
    hr_stream *other;
    hr_buffer *y = make_floats(8, 1), *part;
    OK(hr_stream_create(device, NULL, &other));
    OK(hr_stream_sync(stream, HR_FOREVER));
    for (size_t offset = 8; offset <= 16; offset += 8) {
        OK(hr_buffer_slice(y, offset, 8, &part));
        OK(hr_check_allow_races(part));
        hr_buffer_release(part);
    }
    /* The sanitizer would see the race, so this use is one that does nothing. */
    OK(hr_launch(stream, fill, HR_LAUNCH(.threads = HR_DIM(1)), HR_ARGS(y, 0, 0)));
    OK(fill_part(other, y, 8, 16));
    REFUSED(HR_ERROR_RACE, "bytes 7 to 9", fill_part(other, y, 7, 2));
    REFUSED(HR_ERROR_RACE, "bytes 8 to 25", fill_part(other, y, 8, 17));
    hr_stream_release(other);
    hr_buffer_release(y);
}

static void a_threads_default_stream_is_a_blocking_stream(void **state) {
    (void)state;
    hr_stream *mine;
    hr_buffer *y;
    OK(hr_stream_wrap(device, HR_STREAM_PER_THREAD, NULL, &mine));
    OK(hr_buffer_allocate(stream, 4, NULL, &y));
    OK(fill_part(mine, y, 0, 4));
    REFUSED(HR_ERROR_RACE, "a thread's default stream", fill_part(stream, y, 0, 4));
    OK(fill_part(hr_device_default_stream(device), y, 0, 4));
    OK(fill_part(mine, y, 0, 4));
    hr_stream_release(mine);
    hr_buffer_release(y);
}

/* A race is still found among the latest, and what was given up for room causes no false alarm. */
static void more_busy_streams_than_tracks_are_checked(void **state) {
    (void)state;
    enum { MANY = 1100 };
    hr_buffer *y = make_floats(2, 0);
    /* Only the check needs to see that fill as pending. Idle CPU streams take no thread. */
    usleep(20000);
    hr_stream *last = hr_stream_retain(stream), *next;
    for (int i = 0; i < MANY; i++, last = next) {
        OK(hr_stream_create(device, NULL, &next));
        OK(hr_stream_wait_stream(next, last));
        OK(hr_buffer_record_use(y, next));
        hr_stream_release(last);
    }
    OK(fill_part(last, y, 4, 4));
    REFUSED(HR_ERROR_RACE, "bytes 4 to 8", fill_part(stream, y, 4, 4));
    hr_stream_release(last);
    hr_buffer_release(y);
}

int main(void) {
    hr_set_checking(true);
    const struct CMUnitTest tests[] = {
        TEST(random_programs_get_the_oracles_verdicts),
        TEST(random_graphs_get_the_oracles_verdicts),
        TEST(a_race_is_described_and_not_queued),
        TEST(an_event_that_a_graph_records_twice_covers_the_later),
        TEST(only_the_marked_bytes_may_race),
        TEST(a_threads_default_stream_is_a_blocking_stream),
        TEST(more_busy_streams_than_tracks_are_checked),
    };
    return RUN_ON_EACH_DEVICE(tests);
}
