/* DLPack. This header needs dlpack.h 1.2 or later, so <headrace/headrace.h> leaves it out. */
#ifndef HEADRACE_INTEROP_H
#define HEADRACE_INTEROP_H

#ifndef DLPACK_MAJOR_VERSION
#if !__has_include(<dlpack/dlpack.h>)
#error "Put DLPack 1.2 or later on the include path, or in CMake, link headrace::dlpack."
#endif
#include <dlpack/dlpack.h>
#endif
#include <headrace/tensor.h>

HR_BEGIN_DECLS

/* Describes and checks a DLTensor; `flags` are DLPACK_FLAG_BITMASK_*. Whether host memory is pinned
 * or managed is told from its address, whatever the label. The caller keeps the memory alive, and
 * sets `producer_stream` if it knows it. */
HR_API hr_status hr_tensor_from_dlpack(hr_tensor *tensor, const DLTensor *source, uint64_t flags);

/* The same, taking ownership: the deleter runs once `tensor->buffer` is released and queued work is
 * done. On failure `source` stays the caller's. */
HR_API hr_status hr_tensor_import(hr_tensor *tensor, DLManagedTensorVersioned *source);

/* Exports a tensor, with strides and with a reference to its buffer. The deleter may run on any
 * thread. This orders nothing: call hr_tensor_hand_over first. */
HR_API hr_status hr_tensor_export(const hr_tensor *tensor, DLManagedTensorVersioned **exported);

/* The label that an export would carry. All of the CPU device's memory is kDLCPU. */
HR_API DLDevice hr_tensor_dlpack_device(const hr_tensor *tensor);

HR_END_DECLS

#endif
