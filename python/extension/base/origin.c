/* Telling the race check which line is calling. */
#include "base/base.h"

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
