/* The race check: its switch, marking shared arrays, and telling it which line is calling. */
#include "classes/classes.h"

#include <frameobject.h>

static PyObject *set_checking(PyObject *module, PyObject *value) {
    (void)module;
    const int is_on = PyObject_IsTrue(value);
    if (is_on < 0) return NULL;
    const bool was_on = hr_is_checking();
    hr_set_checking(is_on);
    return PyBool_FromLong(was_on);
}

static hr_status allow_races_on(const hr_tensor *tensor) {
    hr_extent extent;
    hr_buffer *bytes = NULL;
    hr_status status = hr_tensor_measure(tensor, &extent);
    if (status != HR_OK || !extent.count) return status;
    status =
        hr_buffer_slice(tensor->buffer, extent.begin - (uintptr_t)hr_buffer_native(tensor->buffer),
                        extent.end - extent.begin, &bytes);
    if (status == HR_OK) status = hr_check_allow_races(bytes);
    hr_buffer_release(bytes);
    return status;
}

static PyObject *allow_races(PyObject *module, PyObject *array) {
    (void)module;
    hr_tensor tensor;
    if (!hrpy_is_own(array))
        return PyErr_Format(PyExc_TypeError,
                            "allow_races() takes a Buffer or a StridedMemoryView, not a %s; mark a "
                            "view of it, and keep that view",
                            Py_TYPE(array)->tp_name);
    if (hrpy_own_tensor(array, &tensor) < 0 ||
        HRPY_CALL_THEN(allow_races_on(&tensor), hr_buffer_release(tensor.buffer)) < 0)
        return NULL;
    return Py_NewRef(array);
}

PyMethodDef hrpy_race_functions[] = {
    {"set_checking", set_checking, METH_O,
     "set_checking(is_on, /)\n--\n\nSwitch the race check on or off for the whole process, and "
     "return whether it was on."},
    {"allow_races", allow_races, METH_O,
     "allow_races(array, /)\n--\n\nMark a Buffer or a view, from its lowest byte to its highest, "
     "as "
     "shared between streams on purpose, and return it."},
    {0},
};
