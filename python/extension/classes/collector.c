/* Showing Python's collector the objects that the library holds.
 *
 * Whether a hold belongs to Python's handles alone can change at any time, and the collector needs
 * one answer. So it is found at the start of a full collection. Each such hold then gets a knot, an
 * object that stands for it, and each handle refers to the knots of its holds until the collection
 * ends. */
#include "classes/classes.h"

typedef struct knot {
    PyObject_HEAD
    hrpy_held *held; /* NULL once the hold has ended */
    double share;    /* that the handles have */
} knot;

static int traverse(knot *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    if (!self->held || self->share < 1 - 1e-9) return 0;
    Py_VISIT(self->held->hold.object);
    Py_VISIT(self->held->hold.buffer.obj);
    return 0;
}

static void dealloc(knot *self) {
    PyObject_GC_UnTrack(self);
    if (self->held) self->held->knot = NULL;
    hrpy_free((PyObject *)self);
}

static PyType_Slot slots[] = {
    {Py_tp_traverse, (void *)traverse}, {Py_tp_dealloc, (void *)dealloc}, {0}};

PyType_Spec hrpy_knot_spec = {"headrace._core._Knot", sizeof(knot), 0,
                              HRPY_SEALED_TYPE_FLAGS | Py_TPFLAGS_HAVE_GC, slots};

/* A hold that ends with a call must find its objects whole, so they are never shown. */
static void tie(const hr_owner *owner, double share, void *data) {
    hrpy_ties *ties = data;
    hrpy_held *held = hrpy_held_by(owner);
    if (!held || held->hold.callback || held->hold.managed) return;
    knot *found =
        held->knot
            ? (knot *)Py_NewRef((PyObject *)(void *)((char *)held->knot - offsetof(knot, held)))
            : (knot *)PyType_GenericAlloc(hrpy.knot, 0);
    if (!ties->knots) ties->knots = PyList_New(0);
    if (found) {
        found->held = held;
        held->knot = &found->held;
    }
    if (found && ties->knots && PyList_Append(ties->knots, (PyObject *)found) == 0)
        found->share += share;
    Py_XDECREF(found);
    PyErr_Clear();
}

static void tie_all(hrpy_ties *ties) {
    PyObject *object = ties->object;
    if (Py_IS_TYPE(object, hrpy.view))
        hr_buffer_visit_owners(((hrpy_view *)object)->tensor.buffer, tie, ties);
    else if (PyObject_TypeCheck(object, hrpy.buffer))
        hr_buffer_visit_owners(((hrpy_buffer *)object)->handle, tie, ties);
    else if (PyObject_TypeCheck(object, hrpy_definition_type))
        hr_graph_visit_owners(((hrpy_definition *)object)->handle, tie, ties);
    else if (!((hrpy_executable *)object)->calls)
        hr_executable_visit_owners(((hrpy_executable *)object)->handle, tie, ties);
}

static PyObject *on_collection(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    (void)module;
    PyObject *generation =
        count == 2 && PyDict_Check(args[1]) ? PyDict_GetItemString(args[1], "generation") : NULL;
    if (!generation || !PyUnicode_Check(args[0]) || PyLong_AsLong(generation) != 2) Py_RETURN_NONE;
    const bool starts = PyUnicode_CompareWithASCIIString(args[0], "start") == 0;
    for (hrpy_ties *each = hrpy_handles; each; each = each->next) {
        if (starts)
            tie_all(each);
        else
            Py_CLEAR(each->knots);
    }
    Py_RETURN_NONE;
}

PyMethodDef hrpy_collector_functions[] = {
    {"on_collection", HRPY_METHOD(on_collection), METH_FASTCALL, "For gc.callbacks."}, {0}};
