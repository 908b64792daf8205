/* A user's release function runs under no lock, so it may take long and may call the library. */
#include <stdatomic.h>
#include <unistd.h>

#include "support.h"

static atomic_int entered, may_leave, left;
static hr_graph *bystander;
static hr_stream *idle;

/* Each owner waits for `may_leave`, and then needs the reaper and the graphs. */
static void release(void *unused) {
    (void)unused;
    size_t count;
    entered++;
    if (eventually(&may_leave, 1) && hr_stream_sync(idle, HR_FOREVER) == HR_OK &&
        hr_graph_get_nodes(bystander, NULL, 0, &count) == HR_OK)
        left++;
}

static void do_nothing(void *unused) {
    (void)unused;
}

static void begin(void) {
    entered = may_leave = left = 0;
    OK(hr_graph_create(device, &bystander));
    OK(hr_stream_create(device, NULL, &idle));
    /* The reaper's thread releases this one. */
    stall(stream);
    OK(hr_launch_host(stream, do_nothing, NULL, &(hr_owner){release, NULL}));
    resume();
    assert_true(eventually(&entered, 1));
}

static void end(int owners) {
    may_leave = 1;
    assert_true(eventually(&left, owners));
    hr_graph_release(bystander);
    hr_stream_release(idle);
}

static void a_slow_owner_holds_up_no_sync(void **state) {
    (void)state;
    begin();
    OK(hr_stream_sync(idle, 1000000));
    OK(hr_stream_sync(idle, HR_FOREVER));
    OK(hr_device_sync(device, HR_FOREVER));
    assert_int_equal(left, 0);
    end(1);
}

static void release_with_the_other(void *unused) {
    may_leave = 1;
    if (eventually(&left, 1)) release(unused);
}

static void the_owner_of_a_node_holds_up_no_graph(void **state) {
    (void)state;
    hr_graph *graph;
    hr_node *node;
    begin();
    OK(hr_graph_create(device, &graph));
    OK(hr_graph_add(
        graph,
        HR_WORK(HR_NODE_HOST, .function = do_nothing, .owner = {release_with_the_other, NULL}),
        NULL, 0, &node));
    OK(hr_node_remove(node));
    hr_graph_release(graph);
    end(2);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(a_slow_owner_holds_up_no_sync),
                                       TEST(the_owner_of_a_node_holds_up_no_graph)};
    return RUN_ON_EACH_DEVICE(tests);
}
