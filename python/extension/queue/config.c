/* LaunchConfig. */
#include "queue/queue.h"

enum { GRID, CLUSTER, BLOCK, SHMEM_SIZE, IS_COOPERATIVE, IS_PROGRAMMATIC, THREADS };

static const hrpy_parameters parameters = {
    "LaunchConfig", 0, HRPY_CONFIG_FIELDS, {HRPY_CONFIG_NAMES}};

static hr_dim *dim_of(hr_launch_config *config, intptr_t field) {
    return field == GRID      ? &config->grid
           : field == CLUSTER ? &config->cluster
           : field == BLOCK   ? &config->block
                              : &config->threads;
}

static uint32_t flag_of(intptr_t field) {
    return field == IS_COOPERATIVE    ? HR_LAUNCH_COOPERATIVE
           : field == IS_PROGRAMMATIC ? HR_LAUNCH_PROGRAMMATIC
                                      : 0;
}

static int read_dim(PyObject *value, const char *name, hr_dim *dim) {
    hr_dim read = value ? HR_DIM(1) : (hr_dim){0};
    int rank = 0;
    if (value && hrpy_to_integers(value, name, 3, read.sizes, &rank) < 0) return -1;
    if (value && (!rank || read.sizes[0] < 0 || read.sizes[1] < 0 || read.sizes[2] < 0)) {
        PyErr_Format(PyExc_ValueError, "%s takes 1 to 3 sizes that are not negative, not %R", name,
                     value);
        return -1;
    }
    read.rank = rank;
    *dim = read;
    return 0;
}

/* A NULL value is the default. */
static int read_field(hr_launch_config *config, intptr_t field, PyObject *value) {
    if (field == SHMEM_SIZE) {
        size_t size = 0;
        if (value && hrpy_to_size(value, "shmem_size", &size) < 0) return -1;
        config->shmem_size = size;
        return 0;
    }
    if (!flag_of(field)) return read_dim(value, parameters.names[field], dim_of(config, field));
    const int is_set = value ? PyObject_IsTrue(value) : 0;
    if (is_set >= 0)
        config->flags = is_set ? config->flags | flag_of(field) : config->flags & ~flag_of(field);
    return is_set < 0 ? -1 : 0;
}

int hrpy_read_config(PyObject *const values[HRPY_CONFIG_FIELDS], hr_launch_config *config) {
    *config = (hr_launch_config){.size = sizeof *config};
    for (intptr_t field = 0; field < HRPY_CONFIG_FIELDS; field++)
        if (values[field] && read_field(config, field, values[field]) < 0) return -1;
    return 0;
}

static PyObject *config_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    PyObject *values[HRPY_CONFIG_FIELDS];
    if (hrpy_parse_tuple(&parameters, args, keywords, values) < 0) return NULL;
    if (values[THREADS] ? values[GRID] != NULL : !values[GRID] || !values[BLOCK])
        return PyErr_Format(PyExc_ValueError,
                            "give both grid and block, or else threads and no grid");
    hrpy_config *self = (hrpy_config *)PyType_GenericAlloc(type, 0);
    if (self && hrpy_read_config(values, &self->config) < 0) Py_CLEAR(self);
    return (PyObject *)self;
}

static PyObject *get(hrpy_config *self, void *closure) {
    const intptr_t field = (intptr_t)closure;
    if (field == SHMEM_SIZE) return PyLong_FromUnsignedLongLong(self->config.shmem_size);
    if (flag_of(field)) return PyBool_FromLong(self->config.flags & flag_of(field));
    const hr_dim *dim = dim_of(&self->config, field);
    return dim->rank ? hrpy_tuple_of(dim->sizes, 3, 1) : Py_NewRef(Py_None);
}

static int set(hrpy_config *self, PyObject *value, void *field) {
    return read_field(&self->config, (intptr_t)field, value == Py_None ? NULL : value);
}

static PyObject *fields_of(PyObject *self) {
    PyObject *fields = PyTuple_New(HRPY_CONFIG_FIELDS);
    for (intptr_t field = 0; fields && field < HRPY_CONFIG_FIELDS; field++) {
        PyObject *value = get((hrpy_config *)self, (void *)field);
        if (value)
            PyTuple_SET_ITEM(fields, field, value);
        else
            Py_CLEAR(fields);
    }
    return fields;
}

static PyObject *compare(PyObject *self, PyObject *other, int operation) {
    if ((operation != Py_EQ && operation != Py_NE) || !Py_IS_TYPE(other, hrpy.config))
        Py_RETURN_NOTIMPLEMENTED;
    PyObject *left = fields_of(self), *right = left ? fields_of(other) : NULL;
    PyObject *result = right ? PyObject_RichCompare(left, right, operation) : NULL;
    Py_XDECREF(left);
    Py_XDECREF(right);
    return result;
}

static Py_hash_t hash(PyObject *self) {
    PyObject *fields = fields_of(self);
    const Py_hash_t value = fields ? PyObject_Hash(fields) : -1;
    Py_XDECREF(fields);
    return value;
}

static PyObject *represent(PyObject *self) {
    PyObject *fields = fields_of(self);
    PyObject *format =
        fields
            ? hrpy_text(
                  "LaunchConfig(grid=%r, cluster=%r, block=%r, shmem_size=%r, is_cooperative=%r, "
                  "programmatic_stream_serialization=%r, threads=%r)")
            : NULL;
    PyObject *text = format ? PyUnicode_Format(format, fields) : NULL;
    Py_XDECREF(format);
    Py_XDECREF(fields);
    return text;
}

static PyObject *reduce(PyObject *self, PyObject *unused) {
    (void)unused;
    return Py_BuildValue("ON", hrpy.config, fields_of(self));
}

#define FIELD(name, field, doc) {name, (getter)get, (setter)set, doc, (void *)(field)}

static PyGetSetDef attributes[] = {
    FIELD("grid", GRID, "In blocks or, if cluster is set, in clusters."),
    FIELD("cluster", CLUSTER, "The blocks of a cluster."),
    FIELD("block", BLOCK, "The threads of a block."),
    FIELD("shmem_size", SHMEM_SIZE, "Bytes of dynamic shared memory."),
    FIELD("is_cooperative", IS_COOPERATIVE,
          "Whether all blocks run at once, so the grid can sync."),
    FIELD("programmatic_stream_serialization", IS_PROGRAMMATIC,
          "Whether it may overlap the kernel before it."),
    FIELD("threads", THREADS, "In place of grid: at least so many threads, in whole blocks."),
    {0},
};

static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, NULL}, {0}};

static PyType_Slot slots[] = {
    {Py_tp_doc,
     "LaunchConfig(grid=None, cluster=None, block=None, shmem_size=None, is_cooperative=False, "
     "programmatic_stream_serialization=False, threads=None)\n--\n\nThe shape of a launch."},
    {Py_tp_new, (void *)config_new},
    {Py_tp_repr, (void *)represent},
    {Py_tp_richcompare, (void *)compare},
    {Py_tp_hash, (void *)hash},
    {Py_tp_getset, attributes},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec hrpy_config_spec = {"headrace.LaunchConfig", sizeof(hrpy_config), 0, HRPY_TYPE_FLAGS,
                                slots};
