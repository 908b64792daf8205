/* The race check: its switch, marking shared arrays, and telling it which line is calling. */
#include "arrays.h"

#include <frameobject.h>

/* Finding a line takes time that grows with its function, so places are remembered. */
enum { REMEMBERED_PLACES = 251 };

typedef struct place {
    PyCodeObject *code; /* held */
    int instruction, line;
    const char *file; /* NULL within this package */
} place;

static int instruction_of(PyFrameObject *frame) {
#if PY_VERSION_HEX >= 0x030B0000
    return PyFrame_GetLasti(frame);
#else
    return frame->f_lasti;
#endif
}

/* The text lasts as long as the process. */
static const char *file_of(PyCodeObject *code) {
    PyObject *name = hrpy_helper("_protocols", "lasting_file_name", "O", code->co_filename);
    const char *text = name && PyBytes_Check(name) ? PyBytes_AS_STRING(name) : NULL;
    Py_XDECREF(name);
    return text;
}

static place place_of(PyFrameObject *frame) {
    static place places[REMEMBERED_PLACES];
    place found = {.code = PyFrame_GetCode(frame), .instruction = instruction_of(frame)};
    place *slot =
        &places[((uintptr_t)found.code + (uintptr_t)found.instruction) % REMEMBERED_PLACES];
    PyCodeObject *unwanted = found.code;
    if (slot->code == found.code && slot->instruction == found.instruction) {
        found = *slot;
    } else {
        found.line = PyFrame_GetLineNumber(frame);
        found.file = file_of(found.code);
        PyErr_Clear();
        unwanted = slot->code;
        *slot = found;
    }
    Py_XDECREF(unwanted);
    return found;
}

void hrpy_note_origin(void) {
    place caller = {0};
    PyFrameObject *frame = PyErr_Occurred() ? NULL : PyEval_GetFrame();
    Py_XINCREF(frame);
    while (frame) {
        caller = place_of(frame);
        PyFrameObject *next = caller.file ? NULL : PyFrame_GetBack(frame);
        Py_DECREF(frame);
        frame = next;
    }
    hr_check_set_origin(caller.file, caller.line);
}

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
