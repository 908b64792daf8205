/* Other libraries' arrays, our views of them, and a call's arguments. */
#ifndef HRPY_ARRAYS_H
#define HRPY_ARRAYS_H

#include "common.h"

#include <headrace/interop.h>

/* types.c: what each Python type is to a kernel, worked out once. The numbers are _protocols.py's.
 */

typedef enum hrpy_sort {
    HRPY_ARRAY,   /* or else nothing that a kernel takes */
    HRPY_SCALAR,  /* its bytes are a value of `dtype` */
    HRPY_POINTER, /* its bytes are a pointer to `dtype` */
    HRPY_RECORD,  /* its bytes are a struct */
    HRPY_NUMBER,  /* it converts to int, float or complex */
    HRPY_BUFFER   /* our own */
} hrpy_sort;

enum {
    HRPY_MAY_HAVE_INTERFACE = 1, /* __cuda_array_interface__ is worth asking an instance for */
    HRPY_HAS_DLPACK = 2,
    HRPY_IS_LAZY = 4, /* it has PyTorch's is_neg() and is_conj() */
    HRPY_IS_CUPY = 16,
    HRPY_IS_IMMUTABLE = 8 /* JAX's, whose capsules do not say so */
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

/* arguments.c: the arguments of one launch or copy. */

typedef struct hrpy_slot {
    hr_buffer *held; /* a reference, for the length of the call */
    bool is_deferred;
    hrpy_array array;
} hrpy_slot;

enum { HRPY_INLINE_ARGUMENTS = 12 };

typedef struct hrpy_arguments {
    hr_stream *stream; /* a reference; NULL leaves the choice to the library */
    size_t count;
    hr_arg *items;
    hrpy_slot *slots;
    hr_arg inline_items[HRPY_INLINE_ARGUMENTS];
    hrpy_slot inline_slots[HRPY_INLINE_ARGUMENTS];
} hrpy_arguments;

/* Converts `objects` for work on `stream`, which may be NULL. Errors name `callee` and the
 * position, and the parameter if there is a `kernel`. Unless this fails, hrpy_arguments_release,
 * which needs no GIL, and then hrpy_arguments_end follow. */
int hrpy_arguments_begin(hrpy_arguments *self, const char *callee, const hr_kernel *kernel,
                         PyObject *const *objects, size_t count, PyObject *stream);
void hrpy_arguments_release(hrpy_arguments *self);
void hrpy_arguments_end(hrpy_arguments *self);

/* view_copy.c */

/* Copies an array to an array or a buffer. `stream` and `blocking` may be NULL. */
int hrpy_copy(const char *callee, PyObject *target, PyObject *source, PyObject *stream,
              PyObject *blocking);

/* view.c */

typedef struct hrpy_view {
    PyObject_HEAD
    struct hrpy_view *root; /* the view that this one was cut from; NULL in a root */
    PyObject *source;       /* exporting_obj */
    PyObject *dtype;        /* the NumPy dtype, once known; only it can describe a record */
    PyObject *producer;     /* in a root: producer_stream, once asked for */
    hr_stream *consumer;    /* in a root that is ordered: on what */
    bool is_borrowed;       /* a root of someone else's array, whose scope can end */
    bool has_ended;
    PyObject *weak;
    hr_tensor tensor; /* holds its buffer; only `rank` axes are set */
} hrpy_view;

static inline hrpy_view *hrpy_root_of(hrpy_view *view) {
    return view->root ? view->root : view;
}

/* A view with nothing set, and one like `model` whose tensor the caller then changes. */
hrpy_view *hrpy_view_new(void);
hrpy_view *hrpy_view_like(hrpy_view *model);

/* Refuses a view whose scope has ended. */
int hrpy_view_check(hrpy_view *view);

/* hr.view(): `stream` is NULL, a stream, a native handle, or -1 for no ordering. */
PyObject *hrpy_view_of(PyObject *object, PyObject *stream, hrpy_protocol protocol);

/* view_scope.c, view_shape.c and view_copy.c */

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
PyObject *hrpy_view_copy_from(PyObject *self, PyObject *const *args, Py_ssize_t count,
                              PyObject *keywords);
PyObject *hrpy_view_copy_to(PyObject *self, PyObject *const *args, Py_ssize_t count,
                            PyObject *keywords);
PyObject *hrpy_view_numpy(hrpy_view *self, PyObject *unused);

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

/* The tensor of a view or a Buffer, with a reference to its buffer. */
int hrpy_own_tensor(PyObject *object, hr_tensor *tensor);

static inline bool hrpy_is_own(PyObject *object) {
    return Py_IS_TYPE(object, hrpy.view) || PyObject_TypeCheck(object, hrpy.buffer);
}

/* Copies only the axes that are set. */
static inline void hrpy_copy_tensor(hr_tensor *target, const hr_tensor *source) {
    const size_t axes = (size_t)source->rank * sizeof(int64_t);
    memcpy(target, source, offsetof(hr_tensor, shape) + axes);
    memcpy(target->strides, source->strides, axes);
}

#endif
