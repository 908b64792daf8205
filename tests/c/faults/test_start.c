/* What a process makes only once can fail only once, so each of these faults gets a new process. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "injector.h"

enum { UNHARMED = 3 };

static void first_use(void) {
    hr_stream *borrowed;
    hr_buffer *buffer;
    hr_completion_queue *queue;
    hr_tensor strided, dense;
    char bytes[4] = {0};
    STEP(hr_device_open("cpu", &device));
    STEP(hr_stream_wrap(device, HR_STREAM_PER_THREAD, NULL, &borrowed));
    STEP(hr_buffer_allocate(borrowed, 2, NULL, &buffer));
    STEP(hr_buffer_fill(borrowed, buffer, "ab", 2));
    STEP(hr_completion_queue_create(&queue));
    STEP(hr_completion_queue_add_stream(queue, borrowed, 0));
    OK(hr_tensor_from_buffer(&dense, buffer, HR_DTYPE(HR_UINT, 8), 1, (int64_t[]){2}, NULL));
    OK(hr_tensor_init(&strided, bytes, dense.dtype, 1, dense.shape, (int64_t[]){2}));
    STEP(hr_tensor_copy(hr_device_default_stream(device), &strided, &dense));
    hr_completion_queue_release(queue);
    hr_buffer_release(buffer);
    hr_stream_release(borrowed);
    assert_memory_equal(bytes, "a\0b", 4);
}

static void the_first_use_survives(void **state) {
    (void)state;
    long number = 0;
    for (int outcome = 0; outcome == 0; number++) {
        fflush(NULL);
        const pid_t child = fork();
        if (child == 0) {
            setenv("CMOCKA_TEST_ABORT", "1", 1);
            arm((fault){FAULT_ALLOCATION, true, number});
            first_use();
            exit(disarm() ? 0 : UNHARMED);
        }
        assert_int_equal(waitpid(child, &outcome, 0), child);
        assert_true(WIFEXITED(outcome) && (outcome == 0 || WEXITSTATUS(outcome) == UNHARMED));
    }
    assert_true(number > 15);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_first_use_survives)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
