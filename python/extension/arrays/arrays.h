/* Other libraries' arrays, and our views of them. */
#ifndef HRPY_ARRAYS_ARRAYS_H
#define HRPY_ARRAYS_ARRAYS_H

#include "handles/handles.h"

#include "base/dlpack.h"

/* types.c: what each Python type is to a kernel, worked out once. The numbers are _protocols.py's.
 */

typedef enum hrpy_sort {
    HRPY_ARRAY,    /* or else nothing that a kernel takes */
    HRPY_SCALAR,   /* its bytes are a value of `dtype` */
    HRPY_POINTER,  /* its bytes are a pointer to `dtype` */
    HRPY_RECORD,   /* its bytes are a struct */
    HRPY_NUMBER,   /* it converts to int, float or complex */
    HRPY_BUFFER,   /* our own */
    HRPY_STAND_IN, /* its `_as_argument` is what to pass, and an hr_tensor_map of that or None */
    HRPY_PEERS     /* cuda.core's or cuda.bindings', for which _peers.py makes such a pair */
} hrpy_sort;

enum {
    HRPY_MAY_HAVE_INTERFACE = 1, /* __cuda_array_interface__ is worth asking an instance for */
    HRPY_HAS_DLPACK = 2,
    HRPY_IS_LAZY = 4, /* it has PyTorch's is_neg() and is_conj() */
    HRPY_IS_CUPY = 16,
    HRPY_IS_MASKED = 32,
    HRPY_IS_NUMBA = 64,
    HRPY_IS_OF_CALLBACK = 128, /* a buffer of JAX's buffer_callback */
    HRPY_IS_IMMUTABLE = 8      /* JAX's, whose capsules do not say so */
};

typedef struct hrpy_type_facts {
    hrpy_sort sort;
    unsigned flags;
    hr_dtype dtype;
    const DLPackExchangeAPI *exchange;

    /* Of a lazy type, where known: the offsets of a pointer in the object and of a word behind
     * that, and the bits of the word that are clear unless it is negated or conjugated. See
     * _torch.py. */
    unsigned marks_offsets[2];
    unsigned long long marks;
} hrpy_type_facts;

int hrpy_facts_of(PyTypeObject *type, hrpy_type_facts *facts);

/* libraries.c: PyTorch and CuPy, beyond their arrays. */

enum { HRPY_TORCH = 1, HRPY_CUPY = 2 }; /* for HR_TENSOR_LIBRARY */

/* Sets the current stream on a device of each library that `libraries` has a bit for. */
int hrpy_current_streams(uint32_t libraries, hr_device *device, void *currents[HR_MAX_LIBRARIES]);

/* While PyTorch captures a graph, gives its stream to a call that has none, and refuses one whose
 * stream is outside the capture. */
int hrpy_follow_torch_capture(const char *callee, hr_stream **stream);

/* The PyTorch tensor that an argument is, or is a view of, borrowed; or NULL. */
PyObject *hrpy_torch_tensor(PyObject *argument);

/* Refuses a write that autograd would have had to record. */
int hrpy_check_write(PyObject *tensor);

/* Tells autograd that a tensor has changed. */
int hrpy_note_write(PyObject *tensor);

/* dtypes.c */

/* From a typestr ("<f4") or a buffer's format ("f"). Records are opaque. */
int hrpy_dtype_from_typestr(const char *typestr, hr_dtype *dtype);
int hrpy_dtype_from_format(const char *format, Py_ssize_t item_size, hr_dtype *dtype);

/* NULL if the protocol has no such type. */
const char *hrpy_format_of(hr_dtype dtype);
PyObject *hrpy_typestr_of(hr_dtype dtype);

/* From a name, a NumPy dtype or a torch dtype. `flags` gains HR_TENSOR_PADDED where that applies.
 */
int hrpy_to_dtype(PyObject *object, hr_dtype *dtype, uint32_t *flags);

/* An element that is padded to a byte is laid out as that byte. */
static inline hr_dtype hrpy_stored_as(hr_dtype dtype, uint32_t flags) {
    return flags & HR_TENSOR_PADDED ? HR_DTYPE(HR_UINT, 8) : dtype;
}

/* The bytes from one element to the next, or 0 if that is no whole number. */
int64_t hrpy_item_size(const hr_tensor *tensor);

/* import.c, and a file for each protocol. */

typedef struct hrpy_array {
    hrpy_hold hold; /* what keeps the memory alive, unless the tensor has a buffer */
    hr_tensor tensor;
} hrpy_array;

typedef enum hrpy_protocol {
    HRPY_ANY,
    HRPY_ONLY_DLPACK,
    HRPY_ONLY_CUDA_INTERFACE,
    HRPY_ONLY_HOST
} hrpy_protocol;

/* What the imports of one call share. */
typedef struct hrpy_importer {
    hrpy_protocol protocol;
    bool is_unordered; /* the caller has asked for no waits */
    hr_stream *stream; /* the consumer's, or NULL while that is not known */

    bool is_for_launch; /* so the kind of memory may be left unknown */

    /* The last library that was asked for its stream, which costs more than a tensor does. */
    const void *asked;
    hr_device *asked_device;
    void *current_stream;
    const hr_kernel *kernel; /* whose argument `index` is being read; or NULL */
    size_t index;
} hrpy_importer;

enum {
    HRPY_NOT_THIS = 1, /* the object does not speak the protocol */
    HRPY_NEEDS_STREAM =
        2 /* set the importer's stream and try again; the tensor has only its place */
};

/* Gives 0, -1 or HRPY_NEEDS_STREAM. Unless it gives 0, the array holds nothing. */
int hrpy_import(hrpy_importer *importer, PyObject *object, const hrpy_type_facts *facts,
                hrpy_array *array);

/* Moves the hold into a buffer, which the caller releases. */
int hrpy_adopt(hrpy_array *array, hr_stream *stream);

/* These may also give HRPY_NOT_THIS. */
int hrpy_import_exchange(hrpy_importer *importer, PyObject *object, const hrpy_type_facts *facts,
                         hrpy_array *array);
int hrpy_import_dlpack(hrpy_importer *importer, PyObject *object, const hrpy_type_facts *facts,
                       hrpy_array *array);
int hrpy_import_capsule(PyObject *capsule, hrpy_array *array);
int hrpy_import_cuda_interface(hrpy_importer *importer, PyObject *object,
                               const hrpy_type_facts *facts, hrpy_array *array);
int hrpy_import_cupy(hrpy_importer *importer, PyObject *object, hrpy_array *array);
int hrpy_import_host(PyObject *object, hrpy_array *array);

/* hr.view(): `stream` is NULL, a stream, a native handle, or -1 for no ordering. */
PyObject *hrpy_view_of(PyObject *object, PyObject *stream, hrpy_protocol protocol);

/* view_scope.c and view_shape.c */

PyObject *hrpy_view_producer(hrpy_view *self, void *unused);
PyObject *hrpy_view_enter(hrpy_view *self, PyObject *unused);
PyObject *hrpy_view_exit(hrpy_view *self, PyObject *unused);
PyObject *hrpy_view_subscript(hrpy_view *self, PyObject *key);
PyObject *hrpy_view_transpose(hrpy_view *self, PyObject *args);
PyObject *hrpy_view_reinterpret(hrpy_view *self, PyObject *const *args, Py_ssize_t count,
                                PyObject *keywords);
/* A view of the Buffer `source`. `dtype_object` may be NULL. */
PyObject *hrpy_view_over(PyObject *source, int rank, const int64_t *shape, const int64_t *strides,
                         PyObject *dtype_object, hr_dtype dtype, uint32_t flags);
PyObject *hrpy_view_from_buffer(PyObject *type, PyObject *const *args, Py_ssize_t count,
                                PyObject *keywords);

/* export.c: each takes a view or a Buffer. */

PyObject *hrpy_export_dlpack(PyObject *self, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords);
PyObject *hrpy_export_dlpack_device(PyObject *self, PyObject *unused);
PyObject *hrpy_export_cuda_interface(PyObject *self, void *unused);
int hrpy_export_buffer(PyObject *self, Py_buffer *buffer, int flags);
void hrpy_release_export(PyObject *self, Py_buffer *buffer);

/* Ordered on the default stream, which exchange.c names as the one that our arrays are ready on. */
int hrpy_export_managed(PyObject *self, DLManagedTensorVersioned **managed);
int hrpy_add_exchange_api(PyTypeObject *type);

#endif
