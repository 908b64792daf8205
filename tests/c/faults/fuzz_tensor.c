/* A libFuzzer target: its input as a DLTensor's fields, and a slice of that. No element is read. */
#include <stdlib.h>
#include <string.h>

#include <headrace/headrace.h>
#include <headrace/interop.h>

enum { AXES = 4 };

typedef struct input {
    DLDataType dtype;
    uint8_t rank, flags, axis, has_strides;
    uintptr_t data;
    uint64_t offset;
    int64_t shape[AXES], strides[AXES], slice[3];
    hr_dtype other;
} input;

/* A part of a sound tensor is sound, and lies within it. */
static void check_part(const hr_tensor *part, const hr_tensor *whole, hr_extent outer) {
    hr_extent inner;
    bool overlaps;
    if (hr_tensor_measure(part, &inner) != HR_OK ||
        hr_tensor_overlaps(part, whole, &overlaps) != HR_OK)
        abort();
    if (inner.count && (inner.begin < outer.begin || inner.end > outer.end || !overlaps)) abort();
}

int LLVMFuzzerTestOneInput(const char *data, size_t size);
int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    input in = {0};
    memcpy(&in, data, size < sizeof in ? size : sizeof in);
    const DLTensor source = {(void *)in.data, {kDLCPU, 0}, in.rank % (AXES + 1),
                             in.dtype,        in.shape,    in.has_strides ? in.strides : NULL,
                             in.offset};
    hr_tensor whole, part;
    hr_extent extent;
    DLManagedTensorVersioned *exported;
    if (hr_tensor_from_dlpack(&whole, &source, in.flags) != HR_OK) return 0;
    if (hr_tensor_measure(&whole, &extent) != HR_OK ||
        hr_tensor_export(&whole, &exported) != HR_OK || hr_tensor_import(&part, exported) != HR_OK)
        abort();
    if (hr_tensor_slice(&part, in.axis, in.slice[0], in.slice[1], in.slice[2]) == HR_OK)
        check_part(&part, &whole, extent);
    if (hr_tensor_reinterpret(&part, in.other) == HR_OK) check_part(&part, &whole, extent);
    if (hr_tensor_select(&part, 0, in.slice[0]) == HR_OK) check_part(&part, &whole, extent);
    hr_buffer_release(part.buffer);
    return 0;
}
