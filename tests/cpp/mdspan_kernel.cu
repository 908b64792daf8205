// A span from a DLTensor goes to a kernel, and its slice comes back as one.
#include <cstdio>

#include <headrace/mdspan.hpp>

__global__ void number(hr::device_mdspan<int, hr::dextents<2>> span) {
    span(threadIdx.x, threadIdx.y) = 10 * threadIdx.x + threadIdx.y;
}

int main() {
    std::int64_t shape[] = {2, 3}, strides[] = {1, 2};
    DLTensor tensor = {nullptr, {kDLCUDA, 0}, 2, {kDLInt, 32, 1}, shape, strides, 16};
    cudaMalloc(&tensor.data, 64);
    const auto span = hr::to_device_mdspan<int, 2>(tensor);
    number<<<1, dim3(2, 3)>>>(span);
    const auto column = hr::to_dlpack_tensor(cuda::std::submdspan(span, cuda::std::full_extent, 2));
    const DLTensor back = column.get();
    int value = 0;
    cudaMemcpy(&value, static_cast<char *>(back.data) + back.byte_offset + sizeof value,
               sizeof value, cudaMemcpyDefault);
    std::printf("%d\n", back.data == tensor.data ? value : -1);
}
