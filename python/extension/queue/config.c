/* LaunchConfig. */
#include "queue/queue.h"

enum {
    GRID,
    CLUSTER,
    BLOCK,
    SHMEM_SIZE,
    IS_COOPERATIVE,
    IS_PROGRAMMATIC,
    THREADS,
    PRIORITY,
    POLICY,
    FIELDS
};

static const char *const policies[] = {"DEFAULT", "SPREAD", "LOAD_BALANCING"};

static const hrpy_parameters parameters = {
    "LaunchConfig",
    0,
    FIELDS,
    {HRPY_CONFIG_NAMES, "priority", "cluster_scheduling_policy_preference"}};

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

static int read_priority(hr_launch_config *config, PyObject *value) {
    int64_t priority = 1;
    if (value && hrpy_to_int64(value, "priority", &priority) < 0) return -1;
    if (value && (priority > 0 || priority < -100)) {
        PyErr_Format(PyExc_ValueError,
                     "priority is 0 for the lowest, or a negative number down to -100, not %R",
                     value);
        return -1;
    }
    config->flags = (config->flags & 0xff) | HR_LAUNCH_PRIORITY(priority);
    return 0;
}

static int read_policy(hr_launch_config *config, PyObject *value) {
    for (uint32_t i = 0; i < HRPY_COUNT(policies); i++) {
        if (value &&
            (!PyUnicode_Check(value) || PyUnicode_CompareWithASCIIString(value, policies[i]) != 0))
            continue;
        config->flags = (config->flags & ~(uint32_t)(HR_LAUNCH_SPREAD | HR_LAUNCH_BALANCE)) |
                        i * HR_LAUNCH_SPREAD;
        return 0;
    }
    PyErr_Format(
        PyExc_ValueError,
        "cluster_scheduling_policy_preference is 'DEFAULT', 'SPREAD' or 'LOAD_BALANCING', not %R",
        value);
    return -1;
}

/* A NULL value is the default. */
static int read_field(hr_launch_config *config, intptr_t field, PyObject *value) {
    if (field >= PRIORITY) return (field == PRIORITY ? read_priority : read_policy)(config, value);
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

static int initialise(hrpy_config *self, PyObject *args, PyObject *keywords) {
    PyObject *values[FIELDS];
    if (hrpy_parse_tuple(&parameters, args, keywords, values) < 0) return -1;
    if (values[THREADS] ? values[GRID] != NULL : !values[GRID] || !values[BLOCK]) {
        PyErr_SetString(PyExc_ValueError, "give both grid and block, or else threads and no grid");
        return -1;
    }
    if (hrpy_read_config(values, &self->config) < 0 ||
        read_priority(&self->config, values[PRIORITY]) < 0)
        return -1;
    return read_policy(&self->config, values[POLICY]);
}

static void dealloc(hrpy_config *self) {
    if (self->weak) PyObject_ClearWeakRefs((PyObject *)self);
    hrpy_free((PyObject *)self);
}

static PyObject *get(hrpy_config *self, void *closure) {
    const intptr_t field = (intptr_t)closure;
    if (field == SHMEM_SIZE) return PyLong_FromUnsignedLongLong(self->config.shmem_size);
    const uint32_t priority = self->config.flags >> 8,
                   policy = self->config.flags / HR_LAUNCH_SPREAD % 4;
    if (field == PRIORITY)
        return priority ? PyLong_FromLong(1 - (long)priority) : Py_NewRef(Py_None);
    if (field == POLICY) return policy ? hrpy_text(policies[policy]) : Py_NewRef(Py_None);
    if (flag_of(field)) return PyBool_FromLong(self->config.flags & flag_of(field));
    const hr_dim *dim = dim_of(&self->config, field);
    return dim->rank ? hrpy_tuple_of(dim->sizes, 3, 1) : Py_NewRef(Py_None);
}

static int set(hrpy_config *self, PyObject *value, void *field) {
    return read_field(&self->config, (intptr_t)field, value == Py_None ? NULL : value);
}

static PyObject *fields_of(PyObject *self) {
    PyObject *fields = PyTuple_New(FIELDS);
    for (intptr_t field = 0; fields && field < FIELDS; field++) {
        PyObject *value = get((hrpy_config *)self, (void *)field);
        if (value)
            PyTuple_SET_ITEM(fields, field, value);
        else
            Py_CLEAR(fields);
    }
    return fields;
}

static PyObject *compare(PyObject *self, PyObject *other, int operation) {
    if ((operation != Py_EQ && operation != Py_NE) || !PyObject_TypeCheck(other, hrpy.config))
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
                  "programmatic_stream_serialization=%r, threads=%r, priority=%r, "
                  "cluster_scheduling_policy_preference=%r)")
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
    FIELD("priority", PRIORITY,
          "In place of the stream's: 0 is the lowest, and a negative number is higher."),
    FIELD("cluster_scheduling_policy_preference", POLICY,
          "A hint on where a cluster's blocks go: 'SPREAD' or 'LOAD_BALANCING'."),
    {0},
};

static PyMemberDef members[] = {HRPY_WEAK_MEMBER(hrpy_config), {0}};

static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, NULL}, {0}};

static PyType_Slot slots[] = {
    {Py_tp_doc,
     "LaunchConfig(grid=None, cluster=None, block=None, shmem_size=None, is_cooperative=False, "
     "programmatic_stream_serialization=False, threads=None, priority=None, "
     "cluster_scheduling_policy_preference=None)\n--\n\nThe shape of a launch."},
    {Py_tp_new, (void *)PyType_GenericNew},
    {Py_tp_init, (void *)initialise},
    {Py_tp_dealloc, (void *)dealloc},
    {Py_tp_members, members},
    {Py_tp_repr, (void *)represent},
    {Py_tp_richcompare, (void *)compare},
    {Py_tp_hash, (void *)hash},
    {Py_tp_getset, attributes},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec hrpy_config_spec = {"headrace.LaunchConfig", sizeof(hrpy_config), 0,
                                HRPY_TYPE_FLAGS | Py_TPFLAGS_BASETYPE, slots};
