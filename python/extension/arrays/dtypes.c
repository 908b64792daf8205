/* Element types, as the array interfaces and the buffer protocol spell them. */
#include "arrays/arrays.h"

static const struct {
    hr_dtype_code code;
    char kind;              /* in a typestr */
    const char *letters;    /* in a format */
    const char *formats[5]; /* to export, for 1, 2, 4, 8 and 16 bytes */
} kinds[] = {
    {HR_FLOAT, 'f', "efd", {NULL, "e", "f", "d"}},
    {HR_INT, 'i', "bhilqn", {"b", "h", "i", "l"}},
    {HR_UINT, 'u', "BHILQNPc", {"B", "H", "I", "L"}},
    {HR_BOOL, 'b', "?", {"?"}},
    {HR_COMPLEX, 'c', "ZFD", {NULL, NULL, NULL, "Zf", "Zd"}},
};

static const char *format_for(size_t kind, long size) {
    const bool is_listed = size > 0 && size <= 16 && (size & (size - 1)) == 0;
    return is_listed ? kinds[kind].formats[__builtin_ctzl((unsigned long)size)] : NULL;
}

static size_t kind_of(hr_dtype dtype) {
    size_t kind = 0;
    while (kind < HRPY_COUNT(kinds) && (kinds[kind].code != dtype.code || dtype.lanes != 1 ||
                                        dtype.bits % 8 || !format_for(kind, dtype.bits / 8)))
        kind++;
    return kind;
}

static int refuse(const char *spelling) {
    PyErr_Format(PyExc_TypeError,
                 "elements of type '%s' cannot go to a device; use numbers or records of "
                 "numbers, in native byte order",
                 spelling);
    return -1;
}

static int make(const char *spelling, size_t kind, long size, bool is_swapped, hr_dtype *dtype) {
    const bool is_record = kind == HRPY_COUNT(kinds);
    if ((is_swapped && size > 1) ||
        (is_record ? size < 1 || size > UINT16_MAX : !format_for(kind, size)))
        return refuse(spelling);
    *dtype = is_record ? hr_dtype_make(HR_OPAQUE, 8, (unsigned)size)
                       : HR_DTYPE(kinds[kind].code, 8 * (unsigned)size);
    return 0;
}

int hrpy_dtype_from_typestr(const char *typestr, hr_dtype *dtype) {
    if (!typestr[0] || !strchr("<>|=", typestr[0]) || !typestr[1]) return refuse(typestr);
    size_t kind = 0;
    while (kind < HRPY_COUNT(kinds) && kinds[kind].kind != typestr[1])
        kind++;
    char *end;
    const long size = strtol(typestr + 2, &end, 10);
    if (*end || (kind == HRPY_COUNT(kinds) && typestr[1] != 'V' && typestr[1] != 'S'))
        return refuse(typestr);
    return make(typestr, kind, size, typestr[0] == '>', dtype);
}

/* Whether a record's format has an object or a swapped number among its fields. */
static bool has_foreign_field(const char *format) {
    bool is_in_name = false;
    for (; *format; format++) {
        if (*format == ':') is_in_name = !is_in_name;
        if (!is_in_name && strchr("O>!", *format)) return true;
    }
    return false;
}

int hrpy_dtype_from_format(const char *format, Py_ssize_t item_size, hr_dtype *dtype) {
    if (!format) return make("B", kind_of(HR_DTYPE(HR_UINT, 8)), 1, false, dtype);
    const char *letters = format + (format[0] && strchr("@=<>!^", format[0]));
    const bool is_simple = letters[0] && (!letters[1] || (letters[0] == 'Z' && !letters[2]));
    size_t kind = is_simple ? 0 : HRPY_COUNT(kinds);
    while (kind < HRPY_COUNT(kinds) && !strchr(kinds[kind].letters, letters[0]))
        kind++;
    if (kind == HRPY_COUNT(kinds) && (has_foreign_field(letters) || letters[0] == 'g'))
        return refuse(format);
    return make(format, kind, (long)item_size, format[0] == '>' || format[0] == '!', dtype);
}

const char *hrpy_format_of(hr_dtype dtype) {
    const size_t kind = kind_of(dtype);
    return kind < HRPY_COUNT(kinds) ? format_for(kind, dtype.bits / 8) : NULL;
}

PyObject *hrpy_typestr_of(hr_dtype dtype) {
    const size_t kind = kind_of(dtype);
    const int size = (dtype.bits * dtype.lanes + 7) / 8;
    if (kind == HRPY_COUNT(kinds)) return PyUnicode_FromFormat("|V%d", size);
    return PyUnicode_FromFormat("%c%c%d", size == 1 ? '|' : '<', kinds[kind].kind, size);
}

int hrpy_to_dtype(PyObject *object, hr_dtype *dtype, uint32_t *flags) {
    /* Names and NumPy's scalar dtypes are few, so their answers are kept. */
    static PyObject *known;
    if (!known) known = PyDict_New();
    if (!known) return -1;
    PyObject *answer = Py_XNewRef(PyDict_GetItem(known, object));
    const bool is_new = !answer;
    if (is_new) answer = hrpy_helper("_dtypes", "describe", "O", object);
    int is_padded = 0;
    const bool is_read = answer && PyArg_ParseTuple(answer, "bbHp", &dtype->code, &dtype->bits,
                                                    &dtype->lanes, &is_padded);
    if (is_read && is_new && dtype->code != HR_OPAQUE && PyDict_SetItem(known, object, answer) < 0)
        PyErr_Clear();
    Py_XDECREF(answer);
    if (is_padded) *flags |= HR_TENSOR_PADDED;
    return is_read ? 0 : -1;
}

int64_t hrpy_item_size(const hr_tensor *tensor) {
    const int64_t bits = (int64_t)tensor->dtype.bits * tensor->dtype.lanes;
    return bits % 8 && !(tensor->flags & HR_TENSOR_PADDED) ? 0 : (bits + 7) / 8;
}
