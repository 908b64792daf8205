#include <stdio.h>

#include <headrace/interop.h>

int main(void) {
    float values[6];
    int64_t shape[] = {2, 3};
    const DLTensor source = {.data = values,
                             .device = {kDLCPU, 0},
                             .ndim = 2,
                             .dtype = {kDLFloat, 32, 1},
                             .shape = shape};
    hr_tensor tensor;
    if (hr_tensor_from_dlpack(&tensor, &source, 0) != HR_OK) return 1;
    printf("%d by %d\n", (int)tensor.shape[0], (int)tensor.shape[1]);
    return 0;
}
