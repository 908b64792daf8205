/* Host functions. */
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "support.h"

typedef struct witness {
    float *value, seen;
    hr_buffer *dropped;
    atomic_int runs, releases;
    int releases_inside;
    hr_status status;
    char message[200];
} witness;

static void read_then_write(void *data) {
    witness *self = data;
    self->seen = *self->value;
    usleep(20000);
    *self->value = 5;
}

static void a_host_function_runs_between_its_neighbours(void **state) {
    (void)state;
    hr_resource *pinned;
    hr_buffer *buffer;
    OK(hr_resource_default(device, HR_MEMORY_PINNED, &pinned));
    OK(hr_buffer_allocate(stream, sizeof(float), pinned, &buffer));
    witness self = {.value = hr_buffer_native(buffer)};
    delay(stream);
    OK(hr_launch(stream, fill, HR_LAUNCH(.threads = HR_DIM(1)), HR_ARGS(buffer, 3.0f, 1)));
    OK(hr_launch_host(stream, read_then_write, &self, NULL));
    OK(hr_launch(stream, saxpy, HR_LAUNCH(.threads = HR_DIM(1)), HR_ARGS(1.0f, buffer, buffer, 1)));
    OK(hr_stream_sync(stream, HR_FOREVER));
    assert_floats(buffer, 10);
    assert_true(self.seen == 3);
    hr_buffer_release(buffer);
}

static void the_owner_is_released_after_the_function(void **state) {
    (void)state;
    static witness self;
    self = (witness){0};
    stall(stream);
    OK(hr_launch_host(stream, count_release, &self.runs,
                      &(hr_owner){count_release, &self.releases}));
    usleep(5000);
    assert_int_equal(self.releases, 0);
    resume();
    assert_true(eventually(&self.releases, 1));
    assert_int_equal(self.runs, 1);
}

static void a_captured_function_lives_as_long_as_its_graph(void **state) {
    (void)state;
    static witness self;
    self = (witness){0};
    const hr_owner owner = {count_release, &self.releases};
    hr_graph *graph;
    hr_executable *executable;
    OK(hr_graph_create(device, &graph));
    OK(hr_graph_begin_capture(graph, stream, NULL));
    OK(hr_launch_host(stream, count_release, &self.runs, &owner));
    OK(hr_graph_end_capture(graph));
    OK(hr_graph_instantiate(graph, NULL, &executable));
    hr_graph_release(graph);
    for (int launches = 1; launches <= 2; launches++) {
        OK(hr_executable_launch(executable, stream));
        OK(hr_stream_sync(stream, HR_FOREVER));
        assert_int_equal(self.runs, launches);
        assert_int_equal(self.releases, 0);
    }
    hr_executable_release(executable);
    assert_true(eventually(&self.releases, 1));
}

static void a_refused_function_leaves_its_owner_alone(void **state) {
    (void)state;
    atomic_int releases = 0;
    const hr_owner owner = {count_release, &releases};
    REFUSED(HR_ERROR_INVALID, "`function` is NULL", hr_launch_host(stream, NULL, NULL, &owner));
    REFUSED(HR_ERROR_INVALID, "`stream` is NULL", hr_launch_host(NULL, free, NULL, &owner));
    assert_int_equal(releases, 0);
}

static void use_the_library(void *data) {
    witness *self = data;
    self->status = hr_stream_sync(stream, HR_FOREVER);
    snprintf(self->message, sizeof self->message, "%s", hr_error_message());
    hr_buffer_release(self->dropped);
    self->releases_inside = self->releases;
    self->runs++;
}

static void inside_one_calls_are_refused_and_releases_wait(void **state) {
    (void)state;
    static witness self;
    self = (witness){0};
    const hr_wrap_options options = {.size = sizeof options,
                                     .owner = {count_release, &self.releases}};
    OK(hr_buffer_wrap(NULL, 0, &options, &self.dropped));
    OK(hr_launch_host(stream, use_the_library, &self, NULL));
    assert_true(eventually(&self.runs, 1) && eventually(&self.releases, 1));
    assert_int_equal(self.status, HR_ERROR_STATE);
    assert_non_null(strstr(self.message, "host function"));
    assert_int_equal(self.releases_inside, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_host_function_runs_between_its_neighbours),
        TEST(the_owner_is_released_after_the_function),
        TEST(a_captured_function_lives_as_long_as_its_graph),
        TEST(a_refused_function_leaves_its_owner_alone),
        TEST(inside_one_calls_are_refused_and_releases_wait),
    };
    return RUN_ON_EACH_DEVICE(tests);
}
