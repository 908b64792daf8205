/* The part of DLPack 1.2's binary interface that Headrace uses, so that it builds with no dlpack.h.
 * The tests use DLPack's own header, and so hold this one to it. */
#ifndef HRI_BASE_DLPACK_H
#define HRI_BASE_DLPACK_H

#include <stdint.h>

#define DLPACK_MAJOR_VERSION 1
#define DLPACK_MINOR_VERSION 2

enum {
    DLPACK_FLAG_BITMASK_READ_ONLY = 1,
    DLPACK_FLAG_BITMASK_IS_COPIED = 2,
    DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED = 4
};

typedef enum { kDLCPU = 1, kDLCUDA = 2, kDLCUDAHost = 3, kDLCUDAManaged = 13 } DLDeviceType;

typedef struct {
    uint32_t major, minor;
} DLPackVersion;

typedef struct {
    DLDeviceType device_type;
    int32_t device_id;
} DLDevice;

typedef struct {
    void *data;
    DLDevice device;
    int32_t ndim;
    struct {
        uint8_t code, bits;
        uint16_t lanes;
    } dtype;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} DLTensor;

/* What producers from before DLPack 1.0 give. */
typedef struct DLManagedTensor {
    DLTensor dl_tensor;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensor *);
} DLManagedTensor;

typedef struct DLManagedTensorVersioned {
    DLPackVersion version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *);
    uint64_t flags;
    DLTensor dl_tensor;
} DLManagedTensorVersioned;

/* A Python type's table of C functions, which spare a call of __dlpack__. */
typedef struct DLPackExchangeAPIHeader {
    DLPackVersion version;
    struct DLPackExchangeAPIHeader *prev_api;
} DLPackExchangeAPIHeader;

typedef struct {
    DLPackExchangeAPIHeader header;
    int (*managed_tensor_allocator)(DLTensor *model, DLManagedTensorVersioned **made, void *data,
                                    void (*fail)(void *data, const char *kind, const char *text));
    int (*managed_tensor_from_py_object_no_sync)(void *object, DLManagedTensorVersioned **tensor);
    int (*managed_tensor_to_py_object_no_sync)(DLManagedTensorVersioned *tensor, void **object);
    int (*dltensor_from_py_object_no_sync)(void *object, DLTensor *tensor);
    int (*current_work_stream)(DLDeviceType type, int32_t id, void **stream);
} DLPackExchangeAPI;

#include <headrace/interop.h>

#endif
