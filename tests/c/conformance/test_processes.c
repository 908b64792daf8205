/* Code, buffers and events pass to another process, which is this program again. */
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

enum { COUNT = 64, SIZE = COUNT * sizeof(float), LARGEST_MODULE = 1 << 24 };

/* The saved module follows it. */
typedef struct parcel {
    hr_ipc_descriptor buffer, ready, done;
    size_t module_size;
} parcel;

/* Doubles the buffer once it is ready. */
static int be_the_other_process(void) {
    parcel given;
    hr_buffer *buffer;
    hr_event *ready, *done;
    hr_module *module;
    hr_kernel *kernel;
    if (fread(&given, sizeof given, 1, stdin) != 1 || given.module_size > LARGEST_MODULE) return 1;
    char *saved = malloc(given.module_size);
    assert_int_equal(fread(saved, 1, given.module_size, stdin), given.module_size);
    OK(hr_event_import_ipc(&given.ready, sizeof given.ready, &ready));
    OK(hr_event_import_ipc(&given.done, sizeof given.done, &done));
    OK(hr_buffer_import_ipc(NULL, &given.buffer, sizeof given.buffer, &buffer));
    assert_true(hr_buffer_is_imported(buffer));
    hr_stream *own = hr_buffer_stream(buffer);
    OK(hr_module_load(hr_buffer_device(buffer), saved, given.module_size, NULL, &module));
    free(saved);
    OK(hr_module_get_kernel(module, "saxpy", NULL, &kernel));
    OK(hr_stream_wait_event(own, ready));
    OK(hr_launch(own, kernel, HR_LAUNCH(.threads = HR_DIM(COUNT)),
                 HR_ARGS(1, buffer, buffer, COUNT)));
    OK(hr_event_record(done, own));
    OK(hr_event_sync(done, HR_FOREVER));
    hr_kernel_release(kernel);
    hr_module_release(module);
    hr_buffer_release(buffer);
    hr_event_release(ready);
    hr_event_release(done);
    return 0;
}

static void run_the_other_process(const parcel *given, const void *saved) {
    posix_spawn_file_actions_t actions;
    pid_t child;
    int ending;
    FILE *input = tmpfile();
    if (!input) abort();
    fwrite(given, sizeof *given, 1, input);
    fwrite(saved, 1, given->module_size, input);
    assert_int_equal(fseek(input, 0, SEEK_SET), 0);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO);
    unsetenv("CUDA_DEVICE_MAX_CONNECTIONS");
    assert_int_equal(posix_spawn(&child, "/proc/self/exe", &actions, NULL,
                                 (char *[]){"test", "other", NULL}, environ),
                     0);
    assert_int_equal(waitpid(child, &ending, 0), child);
    assert_int_equal(ending, 0);
    posix_spawn_file_actions_destroy(&actions);
    fclose(input);
}

static hr_buffer *allocate_shared(size_t size) {
    hr_resource *resource;
    hr_buffer *buffer;
    const hr_resource_options options = {sizeof options, .flags = HR_RESOURCE_IPC};
    OK(hr_resource_create(device, &options, &resource));
    OK(hr_buffer_allocate(stream, size, resource, &buffer));
    hr_resource_release(resource);
    return buffer;
}

static void another_process_runs_our_kernel_on_our_slice(void **state) {
    (void)state;
    const hr_event_options options = {sizeof options, HR_EVENT_IPC};
    hr_buffer *whole = allocate_shared(2 * (size_t)SIZE), *halves[2];
    hr_event *ready, *done;
    parcel given;
    const void *saved;
    for (size_t i = 0; i < 2; i++)
        OK(hr_buffer_slice(whole, i * SIZE, SIZE, &halves[i]));
    OK(hr_event_create(device, &options, &ready));
    OK(hr_event_create(device, &options, &done));
    OK(hr_buffer_export_ipc(halves[1], &given.buffer));
    OK(hr_event_export_ipc(ready, &given.ready));
    OK(hr_event_export_ipc(done, &given.done));
    OK(hr_module_save(hr_kernel_module(saxpy), &saved, &given.module_size));
    delay(stream);
    OK(hr_buffer_fill(stream, whole, &(float){21}, sizeof(float)));
    OK(hr_event_record(ready, stream));
    run_the_other_process(&given, saved);
    OK(hr_stream_wait_event(stream, done));
    assert_floats(halves[0], 21);
    assert_floats(halves[1], 42);
    hr_buffer_release(halves[0]);
    hr_buffer_release(halves[1]);
    hr_buffer_release(whole);
    hr_event_release(ready);
    hr_event_release(done);
}

static void managed_memory_is_not_shared_and_the_rest_only_while_it_lives(void **state) {
    (void)state;
    hr_resource_options options = {sizeof options, HR_MEMORY_MANAGED, .flags = HR_RESOURCE_IPC};
    hr_resource *resource;
    hr_ipc_descriptor descriptor;
    hr_buffer *buffer = allocate_shared(SIZE), *again;
    REFUSED(HR_ERROR_UNSUPPORTED, "can share device memory",
            hr_resource_create(device, &options, &resource));
    options.flags = 2;
    REFUSED(HR_ERROR_INVALID, "HR_RESOURCE_", hr_resource_create(device, &options, &resource));
    OK(hr_buffer_export_ipc(buffer, &descriptor));
    OK(hr_buffer_import_ipc(stream, &descriptor, sizeof descriptor, &again));
    assert_ptr_equal(hr_buffer_native(again), hr_buffer_native(buffer));
    hr_buffer_release(buffer);
    hr_buffer_release(again);
    REFUSED(HR_ERROR_STATE, "has released it",
            hr_buffer_import_ipc(stream, &descriptor, sizeof descriptor, &again));
}

int main(int count, char **arguments) {
    (void)arguments;
    const struct CMUnitTest tests[] = {
        TEST(another_process_runs_our_kernel_on_our_slice),
        TEST(managed_memory_is_not_shared_and_the_rest_only_while_it_lives)};
    return count > 1 ? be_the_other_process() : RUN_ON_EACH_DEVICE(tests);
}
