/* Resources, and how long memory lives. */
#include <stdatomic.h>

#include "support.h"

#define MB ((size_t)1000000)

static hr_resource *make_resource(hr_memory_kind memory, size_t max_size) {
    hr_resource *resource;
    const hr_resource_options options = {sizeof options, memory, .max_size = max_size};
    OK(hr_resource_create(device, &options, &resource));
    return resource;
}

static void each_kind_of_memory_is_an_argument_and_outlives_its_resource(void **state) {
    (void)state;
    for (hr_memory_kind memory = HR_MEMORY_PINNED; memory <= HR_MEMORY_DEVICE; memory++) {
        hr_resource *resource = make_resource(memory, 0);
        hr_buffer *whole, *part;
        OK(hr_buffer_allocate(stream, 64, resource, &whole));
        OK(hr_buffer_slice(whole, 32, 32, &part));
        REFUSED(HR_ERROR_INVALID, "do not fit", hr_buffer_slice(whole, 33, SIZE_MAX, &whole));
        hr_resource_release(resource);
        hr_buffer_release(whole);
        OK(hr_launch(NULL, fill, HR_LAUNCH(.threads = HR_DIM(8)), HR_ARGS(part, 2, 8)));
        assert_floats(part, 2);
        assert_int_equal(hr_buffer_memory(part), memory);
        if (memory != HR_MEMORY_DEVICE) assert_true(((float *)hr_buffer_native(part))[7] == 2);
        hr_buffer_release(part);
    }
}

static void an_owner_is_released_once_work_on_its_memory_is_done(void **state) {
    (void)state;
    atomic_int releases = 0;
    hr_buffer *backing = make_floats(4, 0), *wrapped;
    const hr_wrap_options options = {sizeof options, .owner = {count_release, &releases}};
    OK(hr_buffer_wrap(hr_buffer_native(backing), 16, &options, &wrapped));
    assert_ptr_equal(hr_buffer_device(wrapped), device);
    stall(stream);
    OK(hr_launch(stream, fill, HR_LAUNCH(.threads = HR_DIM(4)), HR_ARGS(wrapped, 1, 4)));
    hr_buffer_release(wrapped);
    assert_int_equal(releases, 0);
    resume();
    assert_true(eventually(&releases, 1));
    assert_floats(backing, 1);
    hr_buffer_release(backing);
}

static void a_full_resource_waits_for_a_pending_free_and_then_says_how_full(void **state) {
    (void)state;
    hr_stream *slow;
    OK(hr_stream_create(device, NULL, &slow));
    for (hr_memory_kind memory = HR_MEMORY_PINNED; memory <= HR_MEMORY_DEVICE; memory++) {
        hr_resource *resource = make_resource(memory, 100 * MB);
        hr_buffer *first, *second;
        hr_memory_counts counts;
        OK(hr_buffer_allocate(stream, 60 * MB, resource, &first));
        delay(slow);
        OK(hr_launch(slow, fill, HR_LAUNCH(.threads = HR_DIM(1)), HR_ARGS(first, 1, 1)));
        hr_buffer_release(first);
        OK(hr_buffer_allocate(stream, 80 * MB, resource, &second));
        REFUSED(HR_ERROR_OUT_OF_MEMORY, "90000000 bytes requested",
                hr_buffer_allocate(stream, 90 * MB, resource, &first));
        hr_buffer_release(second);
        OK(hr_resource_trim(resource, 0));
        OK(hr_resource_get_counts(resource, &counts));
        assert_true(counts.used == 0 && counts.reserved == 0 && counts.used_peak >= 80 * MB);
        hr_resource_release(resource);
    }
    hr_stream_release(slow);
}

/* A user's resource that hands out one buffer's memory. */
typedef struct arena {
    atomic_int closes, frees;
    hr_buffer *backing;
} arena;

static hr_status arena_allocate(void *data, hr_stream *on, size_t size, void **address) {
    (void)on;
    *address = hr_buffer_native(((arena *)data)->backing);
    return size <= hr_buffer_size(((arena *)data)->backing) ? HR_OK : HR_ERROR_OUT_OF_MEMORY;
}

static void arena_deallocate(void *data, void *address, size_t size) {
    arena *self = data;
    self->frees += address == hr_buffer_native(self->backing) && size == 16;
}

static void a_users_table_frees_after_the_work_and_closes_after_its_buffers(void **state) {
    (void)state;
    arena mine = {.backing = make_floats(4, 0)};
    const hr_resource_table table = {
        sizeof table, HR_MEMORY_DEVICE, arena_allocate, arena_deallocate, {count_release, &mine}};
    hr_resource *resource;
    hr_buffer *buffer;
    OK(hr_resource_from_table(device, &table, &resource));
    REFUSED(HR_ERROR_OUT_OF_MEMORY, "17 bytes requested",
            hr_buffer_allocate(stream, 17, resource, &buffer));
    OK(hr_buffer_allocate(stream, 16, resource, &buffer));
    hr_resource_release(resource);
    stall(stream);
    OK(hr_launch(stream, fill, HR_LAUNCH(.threads = HR_DIM(4)), HR_ARGS(buffer, 1, 4)));
    hr_buffer_release(buffer);
    assert_int_equal(mine.frees + mine.closes, 0);
    resume();
    assert_true(eventually(&mine.closes, 1));
    assert_int_equal(mine.frees, 1);
    assert_floats(mine.backing, 1);
    hr_buffer_release(mine.backing);
}

static void registered_memory_is_pinned_until_it_is_released(void **state) {
    (void)state;
    static float host[4096];
    atomic_int releases = 0;
    hr_buffer *buffer, *again;
    OK(hr_buffer_register(device, host, sizeof host, &(hr_owner){count_release, &releases},
                          &buffer));
    REFUSED(HR_ERROR_INVALID, "pinned already", hr_buffer_register(device, host, 8, NULL, &again));
    host[5] = 0;
    OK(hr_launch(stream, fill, HR_LAUNCH(.threads = HR_DIM(8)), HR_ARGS(buffer, 7, 8)));
    OK(hr_buffer_sync(buffer, HR_FOREVER));
    assert_true(host[5] == 7);
    hr_buffer_release(buffer);
    assert_true(eventually(&releases, 1));
}

static void managed_memory_keeps_its_advice(void **state) {
    (void)state;
    const hr_location here = {HR_LOCATION_DEVICE, hr_device_index(device)};
    hr_resource *managed;
    hr_buffer *buffer;
    hr_advice_state advice;
    OK(hr_resource_default(device, HR_MEMORY_MANAGED, &managed));
    OK(hr_buffer_allocate(stream, 4096, managed, &buffer));
    OK(hr_buffer_advise(buffer, HR_ADVICE_SET_PREFERRED_LOCATION, here));
    OK(hr_buffer_prefetch(stream, buffer, here));
    OK(hr_stream_sync(stream, HR_FOREVER));
    OK(hr_buffer_get_advice(buffer, &advice));
    assert_true(advice.preferred.kind == here.kind && advice.last_prefetch.kind == here.kind);
    REFUSED(HR_ERROR_INVALID, "no device 99",
            hr_buffer_prefetch(stream, buffer, (hr_location){HR_LOCATION_DEVICE, 99}));
    hr_buffer_release(buffer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_kind_of_memory_is_an_argument_and_outlives_its_resource),
        TEST(an_owner_is_released_once_work_on_its_memory_is_done),
        TEST(a_full_resource_waits_for_a_pending_free_and_then_says_how_full),
        TEST(a_users_table_frees_after_the_work_and_closes_after_its_buffers),
        TEST(registered_memory_is_pinned_until_it_is_released),
        TEST(managed_memory_keeps_its_advice),
    };
    return RUN_ON_EACH_DEVICE(tests);
}
