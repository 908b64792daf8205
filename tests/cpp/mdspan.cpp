// <headrace/mdspan.hpp>, and the C API's macros in C++. tests/python/test_mdspan.py builds it with
// each mdspan that it finds.
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <vector>

#include <headrace/headrace.h>
#include <headrace/mdspan.hpp>

namespace {

int checks = 0;

void expect(bool is_true, const char *what, int line) {
    checks++;
    if (is_true) return;
    std::fprintf(stderr, "line %d: %s\n", line, what);
    std::exit(1);
}
#define EXPECT(...) expect(__VA_ARGS__, #__VA_ARGS__, __LINE__)

template <class Call> bool refuses(hr::dlpack_check which, const char *words, Call call) {
    try {
        call();
    } catch (const hr::dlpack_error &error) {
        return error.failed() == which &&
               std::string(error.what()).find(words) != std::string::npos;
    }
    return false;
}
#define REFUSES(which, words, ...) \
    EXPECT(refuses(hr::dlpack_check::which, words, [&] { (void)(__VA_ARGS__); }))

float values[4096];

DLTensor floats(int rank, std::int64_t *shape, std::int64_t *strides, DLDeviceType type = kDLCPU) {
    return {values, {type, 0}, rank, {kDLFloat, 32, 1}, shape, strides, 0};
}

// std::mdspan has only operator[], and in C++17 cuda::std::mdspan has it only for one index.
template <class Span, class... Index> auto &at(const Span &span, Index... index) {
    return span.accessor().access(span.data_handle(), span.mapping()(index...));
}

void each_layout_reads_the_right_element() {
    std::int64_t shape[] = {3, 4}, left[] = {1, 3}, stepped[] = {20, 2};
    EXPECT(at(hr::to_host_mdspan<float, 2, hr::layout_right>(floats(2, shape, nullptr)), 2, 1) ==
           9);
    EXPECT(at(hr::to_host_mdspan<float, 2, hr::layout_left>(floats(2, shape, left)), 2, 1) == 5);
    EXPECT(at(hr::to_host_mdspan<float, 2>(floats(2, shape, stepped)), 2, 1) == 42);
    EXPECT(at(hr::to_host_mdspan<float, 0>(floats(0, nullptr, nullptr))) == 0);
}

void a_round_trip_keeps_byte_offset_and_the_device() {
    std::int64_t shape[] = {5};
    DLTensor tensor = floats(1, shape, nullptr, kDLCUDA);
    tensor.device.device_id = 3;
    tensor.byte_offset = 24;
    const auto span = hr::to_device_mdspan<float, 1>(tensor);
    const auto back = hr::to_dlpack_tensor(span);
    EXPECT(span.data_handle() == values + 6);
    EXPECT(back.get().data == values && back.get().byte_offset == 24 && back.flags() == 0);
    EXPECT(back.get().device.device_type == kDLCUDA && back.get().device.device_id == 3);
    EXPECT(back.get().shape[0] == 5 && back.get().strides[0] == 1);
}

void const_elements_work_and_are_marked_read_only() {
    std::int64_t shape[] = {5};
    const auto back =
        hr::to_dlpack_tensor(hr::to_host_mdspan<const float, 1>(floats(1, shape, nullptr)));
    EXPECT(back.flags() == DLPACK_FLAG_BITMASK_READ_ONLY && back.get().dtype.code == kDLFloat);
}

void empty_tensors_work_with_any_pointer_and_strides() {
    std::int64_t shape[] = {3, 0, 2}, strides[] = {0, -7, 5};
    DLTensor tensor = floats(3, shape, strides);
    EXPECT(hr::to_host_mdspan<float, 3, hr::layout_left>(tensor).empty());
    tensor.data = nullptr;
    const auto back = hr::to_dlpack_tensor(hr::to_host_mdspan<float, 3>(tensor));
    EXPECT(!back.get().data && back.get().shape[0] == 3 && back.get().shape[1] == 0);
}

void pinned_memory_is_host_memory_and_stays_pinned() {
    std::int64_t shape[] = {5};
    const auto back =
        hr::to_dlpack_tensor(hr::to_host_mdspan<float, 1>(floats(1, shape, nullptr, kDLCUDAHost)));
    EXPECT(back.get().device.device_type == kDLCUDAHost);
    EXPECT(hr::to_managed_mdspan<float, 1>(floats(1, shape, nullptr, kDLCUDAManaged)).size() == 5);
}

void an_axis_of_length_one_takes_any_stride() {
    std::int64_t shape[] = {1, 4, 1}, strides[] = {-99, 1, 0};
    EXPECT(at(hr::to_host_mdspan<float, 3, hr::layout_right>(floats(3, shape, strides)), 0, 3, 0) ==
           3);
    EXPECT(at(hr::to_host_mdspan<float, 3, hr::layout_left>(floats(3, shape, strides)), 0, 3, 0) ==
           3);
    EXPECT(at(hr::to_host_mdspan<float, 3>(floats(3, shape, strides)), 0, 3, 0) == 3);
}

void each_check_names_itself() {
    std::int64_t shape[] = {3, 4}, negative[] = {3, -4}, huge[] = {INT64_MAX, 4};
    std::int64_t left[] = {1, 3}, backwards[] = {4, -1}, vast[] = {INT64_MAX / 2, 1};
    DLTensor good = floats(2, shape, nullptr), odd = good, null = good;
    odd.byte_offset = 2;
    null.data = nullptr;
    REFUSES(device_type, "device type", hr::to_device_mdspan<float, 2>(good));
    REFUSES(device_type, "not host",
            hr::to_host_mdspan<float, 2>(floats(2, shape, nullptr, kDLCUDA)));
    REFUSES(device_type, "not managed",
            hr::to_managed_mdspan<float, 2>(floats(2, shape, nullptr, kDLCUDAHost)));
    REFUSES(rank, "it is 2, not 3", hr::to_host_mdspan<float, 3>(good));
    REFUSES(dtype, "64 bits", hr::to_host_mdspan<double, 2>(good));
    REFUSES(dtype, "code 0", hr::to_host_mdspan<int, 2>(good));
    REFUSES(alignment, "multiple of 4", hr::to_host_mdspan<float, 2>(odd));
    REFUSES(data, "NULL", hr::to_host_mdspan<float, 2>(null));
    REFUSES(extents, "axis 1", hr::to_host_mdspan<float, 2>(floats(2, negative, nullptr)));
    REFUSES(extents, "overflows", hr::to_host_mdspan<float, 2>(floats(2, huge, nullptr)));
    REFUSES(strides, "axis 1 has stride 3",
            hr::to_host_mdspan<float, 2, hr::layout_right>(floats(2, shape, left)));
    REFUSES(strides, "axis 0", hr::to_host_mdspan<float, 2, hr::layout_left>(good));
    REFUSES(strides, "positive", hr::to_host_mdspan<float, 2>(floats(2, shape, backwards)));
    REFUSES(strides, "overflows", hr::to_host_mdspan<float, 2>(floats(2, shape, vast)));
}

void random_layouts_survive_a_round_trip() {
    std::mt19937 random(7); // NOLINT(bugprone-random-generator-seed): the test must repeat
    for (int trial = 0; trial < 200; trial++) {
        std::int64_t shape[3], strides[3], step = 1;
        const unsigned first = random() % 3;
        for (unsigned i = 0; i < 3; i++) {
            const unsigned axis = (first + i) % 3;
            shape[axis] = static_cast<std::int64_t>(1 + random() % 4);
            strides[axis] = step * static_cast<std::int64_t>(1 + random() % 2);
            step = strides[axis] * shape[axis];
        }
        DLTensor tensor = floats(3, shape, strides);
        tensor.byte_offset = 4 * (random() % 100);
        const auto span = hr::to_host_mdspan<const float, 3>(tensor);
        const auto held = hr::to_dlpack_tensor(span);
        const DLTensor back = held.get();
        const std::int64_t last =
            (shape[0] - 1) * strides[0] + (shape[1] - 1) * strides[1] + (shape[2] - 1) * strides[2];
        EXPECT(&at(span, shape[0] - 1, shape[1] - 1, shape[2] - 1) ==
               values + tensor.byte_offset / 4 + last);
        EXPECT(back.data == values && back.byte_offset == tensor.byte_offset);
        EXPECT(std::equal(shape, shape + 3, back.shape) &&
               std::equal(strides, strides + 3, back.strides));
    }
}

void spaces_are_distinct_types() {
    using host = hr::host_mdspan<float, hr::dextents<1>>;
    using device = hr::device_mdspan<float, hr::dextents<1>>;
    using plain = HR_MDSPAN_NAMESPACE::mdspan<float, hr::dextents<1>, hr::layout_stride>;
    static_assert(!std::is_constructible_v<host, device> && !std::is_constructible_v<device, host>);
    static_assert(!std::is_constructible_v<device, plain>);
    static_assert(std::is_convertible_v<host, hr::host_mdspan<const float, hr::dextents<1>>>);
    std::int64_t shape[] = {5};
    const plain span = hr::to_device_mdspan<float, 1>(floats(1, shape, nullptr, kDLCUDA));
    const auto back = hr::to_dlpack_tensor(span, DLDevice{kDLCUDA, 1});
    EXPECT(back.get().data == values && back.get().device.device_id == 1);
}

bool is_tagged(const hr_launch_config *config, hr_args args) {
    return config->threads.rank == 2 && config->threads.sizes[1] == 4 && args.count == 4 &&
           args.items[0].dtype.bits == 32 && args.items[1].kind == HR_ARG_CONST_POINTER &&
           args.items[2].kind == HR_ARG_BUFFER && args.items[3].kind == HR_ARG_POINTER;
}

void the_launch_macros_work_in_cpp() {
    const float *input = values;
    hr_buffer *buffer = nullptr;
    EXPECT(is_tagged(HR_LAUNCH(.threads = HR_DIM(3, 4)), HR_ARGS(2.0f, input, buffer, nullptr)));
    EXPECT(HR_WORK(HR_NODE_KERNEL, .config = HR_LAUNCH(.grid = HR_DIM(5)))->config->grid.sizes[0] ==
           5);
}

} // namespace

int main() try {
    std::iota(std::begin(values), std::end(values), 0.0f);
    each_layout_reads_the_right_element();
    a_round_trip_keeps_byte_offset_and_the_device();
    const_elements_work_and_are_marked_read_only();
    empty_tensors_work_with_any_pointer_and_strides();
    pinned_memory_is_host_memory_and_stays_pinned();
    an_axis_of_length_one_takes_any_stride();
    each_check_names_itself();
    random_layouts_survive_a_round_trip();
    spaces_are_distinct_types();
    the_launch_macros_work_in_cpp();
    std::printf("%d checks\n", checks);
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
