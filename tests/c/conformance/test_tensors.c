/* Tensors: DLPack, overlap and copies, against loops over every element. */
#include <stdatomic.h>

#include <headrace/interop.h>

#include "support.h"

enum { ARENA = 512, RANK = 3 };

static void count_deletion(DLManagedTensorVersioned *managed) {
    count_release(managed->manager_ctx);
}

static void an_import_exports_again_and_is_deleted_once(void **state) {
    (void)state;
    static float values[16];
    atomic_int deletions = 0;
    int64_t shape[] = {2, 3};
    DLManagedTensorVersioned given = {{1, 0},
                                      &deletions,
                                      count_deletion,
                                      DLPACK_FLAG_BITMASK_READ_ONLY,
                                      {values, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, NULL, 8}};
    DLManagedTensorVersioned *exported;
    hr_tensor tensor;
    OK(hr_tensor_import(&tensor, &given));
    OK(hr_tensor_select(&tensor, 1, 2));
    OK(hr_tensor_export(&tensor, &exported));
    hr_buffer_release(tensor.buffer);
    assert_ptr_equal((char *)exported->dl_tensor.data + exported->dl_tensor.byte_offset,
                     &values[4]);
    assert_true(exported->dl_tensor.ndim == 1 && exported->dl_tensor.strides[0] == 3);
    assert_true(exported->flags == DLPACK_FLAG_BITMASK_READ_ONLY && deletions == 0);
    exported->deleter(exported);
    assert_int_equal(deletions, 1);

    shape[0] = INT64_MAX;
    REFUSED(HR_ERROR_RANGE, "does not fit in memory", hr_tensor_import(&tensor, &given));
    assert_int_equal(deletions, 1);
}

/* Whatever the fields, the answer is a status, and what is accepted measures without wrapping. */
static void wild_fields_never_overflow(void **state) {
    (void)state;
    static const int64_t numbers[] = {
        0, 1, 1, 2, 7, -1, -3, INT32_MAX, INT64_MAX, INT64_MIN, INT64_MAX / 8, (int64_t)1 << 40};
    uint64_t random = 1;
    int accepted = 0;
    for (int trial = 0; trial < 20000; trial++) {
        int64_t shape[4], strides[4];
        for (int i = 0; i < 4; i++) {
            shape[i] = numbers[random_below(&random, 12)];
            strides[i] = numbers[random_below(&random, 12)];
        }
        const DLDataType dtype = {(uint8_t)random_below(&random, 20),
                                  (uint8_t)(4 << random_below(&random, 5)),
                                  (uint16_t)random_below(&random, 3)};
        const DLTensor given = {&random,
                                {kDLCPU, 0},
                                (int)random_below(&random, 5),
                                dtype,
                                shape,
                                trial % 4 ? strides : NULL,
                                (uint64_t)numbers[random_below(&random, 8)]};
        hr_tensor tensor;
        hr_extent extent;
        if (hr_tensor_from_dlpack(&tensor, &given, (uint64_t)trial % 8) != HR_OK) continue;
        accepted++;
        OK(hr_tensor_measure(&tensor, &extent));
        assert_true(extent.begin <= extent.end &&
                    (extent.count > 0) == (extent.begin < extent.end));
        (void)hr_tensor_slice(&tensor, 0, strides[1], shape[2], strides[3]);
        (void)hr_tensor_reinterpret(&tensor, HR_DTYPE(HR_UINT, 16));
        OK(hr_tensor_measure(&tensor, &extent));
    }
    assert_true(accepted > 1000);
}

/* A layout of 16-bit elements about the middle of an arena. */
static void random_layout(uint64_t *random, const int64_t *shape, uint16_t *arena,
                          hr_tensor *tensor) {
    int64_t strides[RANK];
    for (int axis = 0; axis < RANK; axis++)
        strides[axis] = (int64_t)random_below(random, 41) - 20;
    OK(hr_tensor_init(tensor, arena + ARENA / 2 + random_below(random, 8), HR_DTYPE(HR_UINT, 16),
                      RANK, shape, strides));
}

static ptrdiff_t place_of(const hr_tensor *tensor, int64_t index, const uint16_t *arena) {
    ptrdiff_t place = (const uint16_t *)tensor->data - arena;
    for (int axis = RANK - 1; axis >= 0; index /= tensor->shape[axis--])
        place += index % tensor->shape[axis] * tensor->strides[axis];
    return place;
}

static int64_t random_shape(uint64_t *random, int64_t shape[RANK]) {
    for (int axis = 0; axis < RANK; axis++)
        shape[axis] = 1 + random_below(random, 4);
    return shape[0] * shape[1] * shape[2];
}

static void overlap_is_exact(void **state) {
    (void)state;
    static uint16_t arena[ARENA];
    uint64_t random = 2;
    int verdicts[2] = {0};
    for (int trial = 0; trial < 3000; trial++) {
        hr_tensor a, b;
        int64_t shape[RANK];
        bool is_covered[ARENA] = {false}, expected = false, found;
        int64_t count = random_shape(&random, shape);
        random_layout(&random, shape, arena, &a);
        while (count--)
            is_covered[place_of(&a, count, arena)] = true;
        count = random_shape(&random, shape);
        random_layout(&random, shape, arena, &b);
        while (count--)
            expected |= is_covered[place_of(&b, count, arena)];
        OK(hr_tensor_overlaps(&a, &b, &found));
        assert_int_equal(found, expected);
        verdicts[found]++;
    }
    assert_true(verdicts[0] > 300 && verdicts[1] > 300);
}

static void any_layouts_copy_between_host_and_device(void **state) {
    (void)state;
    static uint16_t host[2][ARENA], expected[ARENA], found[ARENA];
    hr_buffer *buffers[2] = {make_floats(ARENA / 2, 0), make_floats(ARENA / 2, 0)};
    uint64_t random = 3;
    int copies = 0;
    for (int trial = 0; trial < 200; trial++) {
        int64_t shape[RANK];
        int64_t count = random_shape(&random, shape);
        hr_tensor sides[2];
        uint16_t *arenas[2];
        for (int side = 0; side < 2; side++) {
            for (int i = 0; i < ARENA; i++)
                host[side][i] = (uint16_t)(side * ARENA + i);
            OK(hr_buffer_write(stream, buffers[side], host[side], sizeof host[side]));
            arenas[side] = trial >> side & 1 ? hr_buffer_native(buffers[side]) : host[side];
            random_layout(&random, shape, arenas[side], &sides[side]);
        }
        memcpy(expected, host[0], sizeof expected);
        if (hr_tensor_copy(stream, &sides[0], &sides[1]) == HR_OK) {
            copies++;
            while (count--)
                expected[place_of(&sides[0], count, arenas[0])] =
                    host[1][place_of(&sides[1], count, arenas[1])];
        } else {
            assert_non_null(strstr(hr_error_message(), "overlaps itself"));
        }
        OK(hr_buffer_read(stream, found, buffers[0], sizeof found));
        assert_memory_equal(arenas[0] == host[0] ? host[0] : found, expected, sizeof expected);
    }
    assert_true(copies > 50);
    hr_buffer_release(buffers[0]);
    hr_buffer_release(buffers[1]);
}

static void a_large_pageable_copy_arrives_whole(void **state) {
    (void)state;
    enum { COUNT = 2500003 };
    static uint32_t there[COUNT], back[COUNT];
    hr_buffer *buffer;
    for (uint32_t i = 0; i < COUNT; i++) {
        there[i] = i * 2654435761u;
        back[i] = 0;
    }
    OK(hr_buffer_allocate(stream, sizeof there, NULL, &buffer));
    OK(hr_buffer_write(stream, buffer, there, sizeof there));
    OK(hr_buffer_read(stream, back, buffer, sizeof back));
    assert_int_equal(memcmp(there, back, sizeof back), 0);
    hr_buffer_release(buffer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(an_import_exports_again_and_is_deleted_once),
        TEST(wild_fields_never_overflow),
        TEST(overlap_is_exact),
        TEST(any_layouts_copy_between_host_and_device),
        TEST(a_large_pageable_copy_arrives_whole),
    };
    return RUN_ON_EACH_DEVICE(tests);
}
