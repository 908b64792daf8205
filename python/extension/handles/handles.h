/* The struct behind each Python object, and the conversions to and from its handle. No methods. */
#ifndef HRPY_HANDLES_HANDLES_H
#define HRPY_HANDLES_HANDLES_H

#include "base/base.h"

/* In each object whose handle may hold Python objects. classes/collector.c tells what for. */
typedef struct hrpy_ties {
    PyObject *object; /* that has this */
    PyObject *knots;  /* during a full collection, a list; or NULL */
    struct hrpy_ties *next, **link;
} hrpy_ties;

extern hrpy_ties *hrpy_handles;

static inline void hrpy_ties_begin(hrpy_ties *ties, void *object) {
    *ties = (hrpy_ties){object, NULL, hrpy_handles, &hrpy_handles};
    if (ties->next) ties->next->link = &ties->next;
    hrpy_handles = ties;
}

/* At the start of a tp_dealloc. Accepts zeros. */
static inline void hrpy_ties_end(hrpy_ties *ties) {
    if (!ties->link) return;
    *ties->link = ties->next;
    if (ties->next) ties->next->link = ties->link;
    Py_CLEAR(ties->knots);
}

typedef struct hrpy_device {
    PyObject_HEAD
    hr_device *handle;
    PyObject *weak, *resource, *default_stream; /* made on first use */
    struct hrpy_device *next;
} hrpy_device;

typedef struct hrpy_stream {
    PyObject_HEAD
    hr_stream *handle; /* NULL once closed, and in a token */
    void *native;      /* a token stands for this default stream of whichever device is current */
    const char *why_closed;
    bool has_waited;
    PyObject *weak;
} hrpy_stream;

typedef struct hrpy_event {
    PyObject_HEAD
    hr_event *handle; /* NULL once closed */
    void *scope;      /* that of the stream that recorded it */
    Py_hash_t hash;
    PyObject *weak;
} hrpy_event;

typedef struct hrpy_buffer {
    PyObject_HEAD
    hrpy_ties ties;
    hr_buffer *handle; /* NULL once closed */
    PyObject *resource, *owner, *weak;
    PyObject *deallocator; /* that calls a user's resource; or NULL */
    Py_hash_t hash;
} hrpy_buffer;

typedef struct hrpy_code {
    PyObject_HEAD
    hr_module *handle;
} hrpy_code;

typedef struct hrpy_builder {
    PyObject_HEAD
    PyObject *stream;
} hrpy_builder;

typedef struct hrpy_executable {
    PyObject_HEAD
    hrpy_ties ties;
    hr_executable *handle;
    bool is_closed;
    Py_ssize_t calls; /* that are using the handle with no reference of their own */
} hrpy_executable;

typedef struct hrpy_resource {
    PyObject_HEAD
    hr_resource *handle; /* NULL once closed */
    PyTypeObject *buffer_type;
} hrpy_resource;

/* For the objects' own methods. A handle is borrowed, and NULL with an exception once it is closed.
 */
extern bool hrpy_knows_of_cpu;
HRPY_APART int hrpy_wrap_stream(hr_device *device, void *native, PyObject *keeper,
                                hr_stream **stream);
HRPY_HOT int hrpy_convert_stream(PyObject *object, hr_device *device, hr_stream **stream);
hr_event *hrpy_event_handle(PyObject *object);
hr_buffer *hrpy_buffer_handle(PyObject *object);
PyObject *hrpy_code_from(int result, hr_module *module);
extern PyTypeObject *hrpy_builder_type;
extern PyObject *hrpy_enclosing;
hr_executable *hrpy_executable_handle(PyObject *object);
hr_resource *hrpy_resource_handle(hrpy_resource *self);

/* capsule.c: the handles of classes that are written in Python. */

typedef struct hrpy_kind {
    const char *name;
    void (*release)(void *handle);
} hrpy_kind;

/* Takes the reference. `result` is that of the call that was to make it. */
PyObject *hrpy_capsule(const hrpy_kind *kind, int result, void *handle);

/* device.c */

/* The one Python object of a device. */
PyObject *hrpy_device_object(hr_device *device);

/* From a Device, a name or an index; NULL is the current device. */
int hrpy_to_device(PyObject *object, hr_device **device);
int hrpy_read_device(PyObject *object, void *device); /* for the O& format */

/* Whether the user has made a green context current, on any thread. */
extern bool hrpy_uses_contexts;

/* stream.c */

/* Takes the reference, whatever happens. */
PyObject *hrpy_stream_object(hr_stream *stream);

/* Makes each later use raise, saying `why`, which is static. */
void hrpy_stream_close(PyObject *stream, const char *why);

/* A reference, from a Stream or an object with __cuda_stream__. */
int hrpy_to_stream(PyObject *object, hr_stream **stream);

/* The same, but NULL is the default stream of `device`, or if that is NULL, of the current device.
 */
int hrpy_to_stream_or_default(PyObject *object, hr_device *device, hr_stream **stream);

/* The same as hrpy_to_stream, or from a native handle, as which a default stream is `device`'s. */
int hrpy_to_stream_or_handle(PyObject *object, hr_device *device, hr_stream **stream);

void hrpy_release_stream(hr_stream *stream);

/* event.c */

PyObject *hrpy_event_object(hr_event *event);          /* takes the reference, whatever happens */
int hrpy_to_event(PyObject *object, hr_event **event); /* a reference */

/* buffer.c and resource.c */

/* Takes the reference, whatever happens. `resource` and `owner` may be NULL. */
PyObject *hrpy_buffer_object(PyTypeObject *type, hr_buffer *buffer, PyObject *resource,
                             PyObject *owner);
int hrpy_to_buffer(PyObject *object, hr_buffer **buffer); /* a reference */
void hrpy_release_buffer(hr_buffer *buffer);

PyObject *hrpy_allocate_built_in(hrpy_resource *self, PyObject *count, PyObject *given);

/* Allocates from a built-in resource or from a user's. A NULL stream is the default stream of the
 * built-in resource's device, or else of `device`, which may be NULL too. */
PyObject *hrpy_allocate(PyObject *resource, PyObject *size, PyObject *stream, hr_device *device);

/* code.c */

/* Where a call with these keywords has each argument. */
typedef struct hrpy_call_plan {
    PyObject *keywords;
    PyObject *settings; /* those of the keywords that are the launch's own */
    size_t positional, count;
    size_t sources[]; /* the index in the call of each of `count` arguments, then of each setting */
} hrpy_call_plan;

typedef struct hrpy_kernel {
    PyObject_HEAD
    vectorcallfunc vectorcall;
    hr_kernel *handle;
    PyObject *module;     /* by which kernels that are pickled together stay together; or NULL */
    hrpy_call_plan *plan; /* of the last call that needed one */
    PyObject *weak;
} hrpy_kernel;

typedef struct hrpy_config {
    PyObject_HEAD
    hr_launch_config config;
    PyObject *weak;
} hrpy_config;

/* Each takes the reference, whatever happens. */
PyObject *hrpy_kernel_object(hr_kernel *kernel);
PyObject *hrpy_module_object(hr_module *module);

/* Whose host functions a wait for this Stream hears of: its own, or all once it has waited. */
void *hrpy_stream_scope(PyObject *stream);
void **hrpy_event_scope(PyObject *event);
/* view.c */

typedef struct hrpy_view {
    PyObject_HEAD
    hrpy_ties ties;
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

/* The end of its tp_dealloc. */
void hrpy_view_free(hrpy_view *view);

/* Refuses a view whose scope has ended. */
int hrpy_view_check(hrpy_view *view);

/* The tensor of a view or a Buffer, with a reference to its buffer. */
int hrpy_own_tensor(PyObject *object, hr_tensor *tensor);

static inline bool hrpy_is_own(PyObject *object) {
    return Py_IS_TYPE(object, hrpy.view) || PyObject_TypeCheck(object, hrpy.buffer);
}

/* Copies only the axes that are set. */
static inline void hrpy_copy_tensor(hr_tensor *target, const hr_tensor *source) {
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): an argument that is a tensor has one
    const size_t axes = (size_t)source->rank * sizeof(int64_t);
    memcpy(target, source, offsetof(hr_tensor, shape) + axes);
    memcpy(target->strides, source->strides, axes);
}

/* graph.c. headrace.graph has the classes. A node or a condition is passed as its address, by an
 * object that holds its graph. */

/* How many captures and calls are building a graph now. While there is one, any array that is an
 * argument is kept alive through a buffer, as its graph may be launched at any time. */
extern Py_ssize_t hrpy_graphs_under_way, hrpy_batches_under_way;

/* The builder or the batch's stream of the enclosing `with` block, borrowed, or NULL. */
PyObject *hrpy_enclosing_builder(void);

/* A call's stream: the one given, else the enclosing builder, else NULL. */
static inline PyObject *hrpy_given_or_enclosing(PyObject *given) {
    return given || !(hrpy_graphs_under_way | hrpy_batches_under_way) ? given
                                                                      : hrpy_enclosing_builder();
}

/* The Stream of a GraphBuilder, borrowed; NULL, with no exception, for any other object. */
PyObject *hrpy_builder_stream(PyObject *object);

typedef struct hrpy_definition {
    PyObject_HEAD
    hrpy_ties ties;
    hr_graph *handle;
} hrpy_definition;

extern PyTypeObject *hrpy_definition_type;

/* For the O& format: any handle from its address, and the graph of a Definition. */
int hrpy_read_handle(PyObject *object, void *handle);
int hrpy_read_graph(PyObject *object, void *graph);

int hrpy_to_executable(PyObject *object, hr_executable **executable); /* a reference */

#endif
