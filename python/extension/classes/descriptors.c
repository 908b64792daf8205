/* Tensor maps, opaque arrays and textures. _tensor_map.py and texture.py have the classes. */
#include "classes/classes.h"
#include "queue/queue.h"

static void release_array(void *handle) {
    hr_opaque_array_release(handle);
}

static void release_texture(void *handle) {
    hr_texture_release(handle);
}

static const hrpy_kind array_kind = {"hr_opaque_array", release_array},
                       texture_kind = {"hr_texture", release_texture};

/* These are for the O& format, and borrow from the call's arguments. */

static int read_array(PyObject *capsule, void *array) {
    return (*(void **)array = PyCapsule_GetPointer(capsule, array_kind.name)) != NULL;
}

static int read_view(PyObject *view, void *tensor) {
    if (!Py_IS_TYPE(view, hrpy.view)) {
        PyErr_Format(PyExc_TypeError, "a StridedMemoryView is needed, not %s",
                     Py_TYPE(view)->tp_name);
        return 0;
    }
    hrpy_copy_tensor(tensor, &((hrpy_view *)view)->tensor);
    return hrpy_view_check((hrpy_view *)view) == 0;
}

static int read_axes(PyObject *object, void *values) {
    return hrpy_to_integers(object, "a list of axes", HR_MAP_MAX_RANK, values, &(int){0}) == 0;
}

static int read_corner(PyObject *object, void *values) {
    return hrpy_to_integers(object, "a corner", HR_MAP_MAX_RANK - 2, values, &(int){0}) == 0;
}

static PyObject *map_and_device(int result, const hr_tensor_map *map) {
    return result < 0 ? NULL
                      : Py_BuildValue("y#N", map, (Py_ssize_t)sizeof *map,
                                      hrpy_device_object(map->device));
}

static PyObject *make_tensor_map(PyObject *module, PyObject *args) {
    (void)module;
    hr_tensor_map_options o = {.size = sizeof o};
    hr_tensor tensor = {0};
    hr_tensor_map map = {0};
    if (!PyArg_ParseTuple(args, "O&iO&IIIO&O&|O&O&LL", read_view, &tensor, &o.type, read_axes,
                          o.steps, &o.interleave, &o.swizzle, &o.l2_promotion, hrpy_read_flag,
                          &o.fills_nan, read_axes, o.box, read_corner, o.lower_corner, read_corner,
                          o.upper_corner, &o.channels_per_pixel, &o.pixels_per_column))
        return NULL;
    o.is_im2col = Py_SIZE(args) > 8;
    return map_and_device(HRPY_CALL(hr_tensor_map_make(NULL, &tensor, &o, &map)), &map);
}

/* The bytes are an hr_tensor_map, which moves to the view, or a CUtensorMap that is of it. */
static PyObject *move_tensor_map(PyObject *module, PyObject *args) {
    (void)module;
    hr_tensor tensor = {0};
    hr_tensor_map map = {0};
    const char *bytes;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "y#O&", &bytes, &size, read_view, &tensor)) return NULL;
    if (size == HR_TENSOR_MAP_SIZE)
        return map_and_device(HRPY_CALL(hr_tensor_map_wrap(NULL, &tensor, bytes, &map)), &map);
    if (size == sizeof map) memcpy(&map, bytes, sizeof map);
    return map_and_device(HRPY_CALL(hr_tensor_map_replace(&map, &tensor)), &map);
}

static PyObject *native_tensor_map(PyObject *module, PyObject *map) {
    (void)module;
    const Py_ssize_t start = offsetof(hr_tensor_map, bytes);
    return PySequence_GetSlice(map, start, start + HR_TENSOR_MAP_SIZE);
}

static PyObject *array_and_native(int result, hr_opaque_array *array) {
    if (result < 0) return NULL;
    void *native = hr_opaque_array_native(array);
    return Py_BuildValue("NN", hrpy_capsule(&array_kind, 0, array), PyLong_FromVoidPtr(native));
}

static PyObject *create_array(PyObject *module, PyObject *args) {
    (void)module;
    hr_opaque_array_options o = {.size = sizeof o};
    hr_device *device;
    hr_opaque_array *array = NULL;
    if (!PyArg_ParseTuple(args, "O&(bbH)(O&O&O&)IO&", hrpy_read_device, &device, &o.dtype.code,
                          &o.dtype.bits, &o.dtype.lanes, hrpy_read_size, &o.width, hrpy_read_size,
                          &o.height, hrpy_read_size, &o.depth, &o.levels, hrpy_read_flag,
                          &o.is_surface))
        return NULL;
    const int result = HRPY_CALL(hr_opaque_array_create(device, &o, &array));
    return array_and_native(result, array);
}

static PyObject *array_level(PyObject *module, PyObject *args) {
    (void)module;
    hr_opaque_array *whole, *array = NULL;
    unsigned level;
    if (!PyArg_ParseTuple(args, "O&I", read_array, &whole, &level)) return NULL;
    const int result = HRPY_CALL(hr_opaque_array_level(whole, level, &array));
    return array_and_native(result, array);
}

static PyObject *copy_array(PyObject *module, PyObject *args) {
    (void)module;
    hr_opaque_array *array;
    PyObject *other, *stream;
    int reads;
    hrpy_arguments arguments;
    if (!PyArg_ParseTuple(args, "O&OOp", read_array, &array, &other, &stream, &reads) ||
        hrpy_arguments_begin(&arguments, reads ? "copy_to" : "copy_from", NULL, &other, 1,
                             stream == Py_None ? NULL : stream) < 0)
        return NULL;
    const hr_tensor *tensor = hr_arg_array(arguments.items);
    int result = reads ? hrpy_arguments_write(&arguments, 0, other) : 0;
    if (result == 0)
        result = HRPY_CALL((reads ? hr_opaque_array_read : hr_opaque_array_write)(arguments.stream,
                                                                                  array, tensor));
    if (result == 0) result = hrpy_arguments_note_writes(&arguments);
    HRPY_UNLOCKED(hrpy_arguments_release(&arguments));
    hrpy_arguments_end(&arguments);
    return result < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *texture_and_handle(int result, hr_texture *texture) {
    if (result < 0) return NULL;
    const unsigned long long handle = hr_texture_handle(texture);
    return Py_BuildValue("NK", hrpy_capsule(&texture_kind, 0, texture), handle);
}

static PyObject *create_texture(PyObject *module, PyObject *args) {
    (void)module;
    hr_texture_source source = {.size = sizeof source};
    hr_texture_options o = {.size = sizeof o};
    hr_device *device;
    hr_tensor memory = {0};
    hr_texture *texture = NULL;
    PyObject *backing;
    if (!PyArg_ParseTuple(
            args, "O&(O(bbH)O&O&O&)(iii)O&O&O&O&O&O&O&Ifff(ffff)", hrpy_read_device, &device,
            &backing, &source.dtype.code, &source.dtype.bits, &source.dtype.lanes, hrpy_read_size,
            &source.width, hrpy_read_size, &source.height, hrpy_read_size, &source.pitch,
            &o.address_modes[0], &o.address_modes[1], &o.address_modes[2], hrpy_read_flag,
            &o.is_linear, hrpy_read_flag, &o.is_linear_between_levels, hrpy_read_flag,
            &o.reads_normalized, hrpy_read_flag, &o.has_normalized_coordinates, hrpy_read_flag,
            &o.is_srgb, hrpy_read_flag, &o.is_exactly_trilinear, hrpy_read_flag,
            &o.is_seamless_cubemap, &o.max_anisotropy, &o.level_bias, &o.lowest_level,
            &o.highest_level, &o.border[0], &o.border[1], &o.border[2], &o.border[3]) ||
        !(PyCapsule_CheckExact(backing) ? read_array(backing, (void *)&source.array)
                                        : read_view(backing, &memory)))
        return NULL;
    if (!source.array) source.memory = &memory;
    const int result = HRPY_CALL(hr_texture_create(device, &source, &o, &texture));
    return texture_and_handle(result, texture);
}

static PyObject *create_surface(PyObject *module, PyObject *capsule) {
    (void)module;
    hr_opaque_array *array;
    hr_texture *surface = NULL;
    const int result =
        read_array(capsule, (void *)&array) ? HRPY_CALL(hr_surface_create(array, &surface)) : -1;
    return texture_and_handle(result, surface);
}

PyMethodDef hrpy_descriptor_functions[] = {
    {"make_tensor_map", make_tensor_map, METH_VARARGS, NULL},
    {"move_tensor_map", move_tensor_map, METH_VARARGS, NULL},
    {"native_tensor_map", native_tensor_map, METH_O, NULL},
    {"create_array", create_array, METH_VARARGS, NULL},
    {"array_level", array_level, METH_VARARGS, NULL},
    {"copy_array", copy_array, METH_VARARGS, NULL},
    {"create_texture", create_texture, METH_VARARGS, NULL},
    {"create_surface", create_surface, METH_O, NULL},
    {0},
};
