/* A launch allocates nothing. The linker sends the library's allocations through this file. */
#include "support.h"

static _Thread_local size_t allocations;

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
int __real_posix_memalign(void **memory, size_t alignment, size_t size);

void *__wrap_malloc(size_t size) {
    allocations++;
    return __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
    allocations++;
    return __real_calloc(count, size);
}

void *__wrap_realloc(void *memory, size_t size) {
    allocations++;
    return __real_realloc(memory, size);
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t size) {
    allocations++;
    return __real_posix_memalign(memory, alignment, size);
}

/* More launches than a queue holds, so that it wraps and pushes back. */
static void after_a_streams_first_a_launch_allocates_nothing(void **state) {
    (void)state;
    enum { LAUNCHES = 10000 };
    hr_buffer *x = make_floats(4, 1), *y = make_floats(4, 0);
    hr_stream *borrowed;
    hr_tensor foreign;
    OK(hr_stream_wrap(device, HR_STREAM_PER_THREAD, NULL, &borrowed));
    OK(hr_tensor_init(&foreign, hr_buffer_native(y), HR_DTYPE(HR_FLOAT, 32), 1, (int64_t[]){4},
                      NULL));
    foreign.producer_stream = hr_stream_native(stream);
    assert_true(allocations > 0);
    for (int i = 0; i < LAUNCHES; i++) {
        if (i == 2) allocations = 0;
        OK(hr_launch(stream, saxpy, HR_LAUNCH(.threads = HR_DIM(4), .block = HR_DIM(4)),
                     HR_ARGS(1, x, y, 4)));
        OK(hr_launch(borrowed, saxpy, HR_LAUNCH(.threads = HR_DIM(4), .block = HR_DIM(4)),
                     HR_ARGS(1, x, &foreign, 4)));
    }
    assert_int_equal(allocations, 0);
    assert_floats(y, 2 * LAUNCHES);
    hr_stream_release(borrowed);
    hr_buffer_release(x);
    hr_buffer_release(y);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(after_a_streams_first_a_launch_allocates_nothing)};
    return RUN_ON_EACH_DEVICE(tests);
}
