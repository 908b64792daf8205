/* Pointers, arrays and structs, and the walk over all arguments. */
#include "core/kernel/pack.h"

#include "base/dtype.h"
#include "core/tensor/tensor.h"

typedef struct packer {
    hr_device *device;
    hri_command *command;
    hri_operand *operands;
    uint32_t index;
} packer;

/* Whether a pointer to char or to unsigned char reads the array's own values, or bytes that have
 * none. */
static bool holds_bytes(const hri_parameter *parameter, hr_dtype given) {
    return given.code == HR_OPAQUE || given.bits < 8 || given.code == HR_BOOL ||
           (given.bits == 8 &&
            (given.code == HR_UINT || (given.code == HR_INT && !parameter->dtype.bits)));
}

static inline bool pointer_takes(const hri_parameter *parameter, hr_dtype given) {
    const hr_dtype wanted = parameter->dtype;
    if (hri_same_element(wanted, given)) return given.lanes == wanted.lanes || given.lanes == 1;
    const bool is_char =
        !wanted.bits && parameter->element_size == 1 && strstr(parameter->type_name, "char");
    if (is_char || hri_dtype_equal(wanted, HR_DTYPE(HR_UINT, 8)))
        return holds_bytes(parameter, given);
    if (!wanted.bits) return hri_struct_holds(parameter, given);
    /* cuComplex is float2. */
    return wanted.code == HR_FLOAT && wanted.lanes == 2 &&
           hri_dtype_equal(given, HR_DTYPE(HR_COMPLEX, 2u * wanted.bits));
}

/* A span steps by its own element, so that must be the size of the array's. */
static bool span_takes(const hri_parameter *parameter, const hr_tensor *tensor) {
    if (parameter->span->order == HRI_SPAN_FLAT && parameter->dtype.lanes > 1)
        return pointer_takes(parameter, tensor->dtype);
    return hri_element_bits(tensor) == 8 * (int64_t)parameter->element_size &&
           (hri_same_element(parameter->dtype, tensor->dtype) ||
            (!parameter->dtype.bits && hri_struct_holds(parameter, tensor->dtype)) ||
            (parameter->dtype.lanes > 1 && pointer_takes(parameter, tensor->dtype)));
}

static hr_status check_alignment(const hri_parameter *parameter, const void *address) {
    const uint32_t alignment = parameter->element_alignment;
    if (HRI_LIKELY(alignment <= 1 || ((uintptr_t)address & (alignment - 1)) == 0)) return HR_OK;
    return hri_fail(HR_ERROR_INVALID, "got memory at %p, which is not aligned to %u bytes", address,
                    alignment);
}

static hr_status check_writable(const hri_parameter *parameter, const char *what) {
    if (!hri_is_written(parameter)) return HR_OK;
    return hri_fail(HR_ERROR_INVALID, "got %s; %s", what,
                    parameter->kind == HRI_PARAMETER_UNTYPED
                        ? "if the kernel only reads it, declare that in a signature"
                    : parameter->element_is_const
                        ? "the kernel casts the const away and writes it, so pass a writable one"
                        : "pass a writable one, or make the parameter const");
}

static bool is_peers(const hr_buffer *buffer, const hr_device *device) {
    return buffer && buffer->allocation->peers && !device->is_cpu &&
           *buffer->allocation->peers >> device->index & 1;
}

static hr_status check_memory(packer *self, const hri_parameter *parameter, const void *address,
                              hri_place place, const hr_buffer *buffer, bool is_ordered) {
    if (HRI_UNLIKELY(!hri_can_reach(self->device, place) && !is_peers(buffer, self->device)))
        return hri_fail(HR_ERROR_INVALID,
                        "got %s, which %s cannot reach; copy it there, or launch on a stream of a "
                        "device that can",
                        hri_name_place(place).text, self->device->label);
    self->command->op.blocks |= place.memory == HR_MEMORY_PAGEABLE && !is_ordered;
    return check_alignment(parameter, address);
}

static void add_operand(packer *self, const hri_parameter *parameter, hri_operand operand) {
    operand.parameter = self->index;
    if (parameter->element_is_volatile && operand.ordering == HRI_ORDER_ALWAYS)
        operand.ordering = HRI_ORDER_VOLATILE;
    self->operands[self->command->operand_count++] = operand;
}

static hr_status pack_buffer(packer *self, const hri_parameter *parameter, hr_buffer *buffer,
                             char *target) {
    if (HRI_UNLIKELY(!buffer)) return hri_fail(HR_ERROR_INVALID, "got a NULL hr_buffer");
    if (buffer->size)
        HRI_TRY(check_memory(self, parameter, buffer->address, buffer->allocation->place, buffer,
                             false));
    add_operand(self, parameter, hri_buffer_operand(buffer, hri_is_written(parameter)));
    memcpy(target, (const void *)&buffer->address, sizeof buffer->address);
    return HR_OK;
}

static const char *advice_for(const hri_parameter *parameter, hr_dtype given) {
    const bool may_mean_bits =
        parameter->element_size == 1 || !parameter->dtype.bits ||
        (hri_dtype_is_integer(parameter->dtype) && parameter->dtype.bits == given.bits);
    return may_mean_bits ? "; convert it, or to pass its bits as they are, use .view(dtype=) or "
                           "hr_tensor_reinterpret"
                         : "";
}

static hr_status pack_tensor(packer *self, const hri_parameter *parameter, const hr_arg *arg,
                             char *target) {
    const hr_tensor *tensor = arg->as.tensor;
    const bool is_span = parameter->kind == HRI_PARAMETER_SPAN;
    hr_extent extent;
    const hr_status status = hr_tensor_measure(tensor, &extent);
    if (HRI_UNLIKELY(status != HR_OK)) return hri_fail_within(status, "got a malformed tensor");
    if (HRI_UNLIKELY(is_span ? !span_takes(parameter, tensor)
                             : !pointer_takes(parameter, tensor->dtype)))
        return hri_mismatch(arg, advice_for(parameter, tensor->dtype));
    for (int axis = 0; is_span && hri_is_written(parameter) && extent.count && axis < tensor->rank;
         axis++)
        if (tensor->shape[axis] > 1 && !tensor->strides[axis])
            return hri_fail(
                HR_ERROR_INVALID,
                "got an array that is broadcast along axis %d, so writes would collide; pass one "
                "that holds each element once, or make the elements const",
                axis);
    if (tensor->flags & HR_TENSOR_READ_ONLY)
        HRI_TRY(check_writable(parameter, "a read-only array"));
    if (extent.count) {
        const hri_place place = hri_tensor_place(tensor, &extent);
        HRI_TRY(check_memory(self, parameter, tensor->data, place, tensor->buffer,
                             tensor->flags & HR_TENSOR_ORDERED));
        self->command->has_bare_host_memory |=
            hri_is_bare(tensor, place.memory) && !parameter->element_is_volatile;
    }
    add_operand(self, parameter, hri_tensor_operand(tensor, &extent, hri_is_written(parameter)));
    if (is_span && parameter->span->order != HRI_SPAN_FLAT)
        return hri_pack_span(parameter, tensor, &extent, target);
    if (HRI_UNLIKELY(!extent.is_contiguous))
        return hri_fail(
            HR_ERROR_INVALID,
            "got an array of shape %s and strides %s, which is not C-contiguous; pass a "
            "contiguous copy, or make the parameter an hr::tensor",
            hri_name_tuple(tensor->shape, tensor->rank).text,
            hri_name_tuple(tensor->strides, tensor->rank).text);
    memcpy(target, (const void *)&tensor->data, sizeof tensor->data);
    return is_span ? hri_pack_count(parameter, extent.end - extent.begin, target) : HR_OK;
}

static hr_status pack_raw_pointer(packer *self, const hri_parameter *parameter, const hr_arg *arg,
                                  char *target) {
    const void *pointer = arg->as.pointer;
    if (arg->dtype.bits && !pointer_takes(parameter, arg->dtype)) return hri_mismatch(arg, "");
    if (pointer) {
        if (arg->kind == HR_ARG_CONST_POINTER)
            HRI_TRY(check_writable(parameter, "a const pointer"));
        HRI_TRY(check_memory(self, parameter, pointer, hri_locate(pointer), NULL, false));
        self->command->op.is_opaque = true;
    }
    memcpy(target, (const void *)&pointer, sizeof pointer);
    return HR_OK;
}

static hr_status pack_pointer(packer *self, const hri_parameter *parameter, const hr_arg *arg,
                              char *target) {
    uint64_t address;
    self->command->op.is_opaque |= parameter->element_may_point;
    switch (arg->kind) {
    case HR_ARG_BUFFER: return pack_buffer(self, parameter, arg->as.buffer, target);
    case HR_ARG_TENSOR: return pack_tensor(self, parameter, arg, target);
    case HR_ARG_POINTER:
    case HR_ARG_CONST_POINTER: return pack_raw_pointer(self, parameter, arg, target);
    case HR_ARG_SCALAR:
    case HR_ARG_NUMBER:
        HRI_TRY(hri_scalar_address(arg, &address));
        if (address && hri_is_no_memory(address))
            return hri_fail(
                HR_ERROR_INVALID,
                "got the integer %llu, which is no address; check the order of the arguments",
                (unsigned long long)address);
        self->command->op.is_opaque |= address != 0;
        memcpy(target, &address, sizeof address);
        return HR_OK;
    default: return hri_mismatch(arg, "");
    }
}

/* An array of no axes in pageable memory, which the host may read at any time, is also a value. */
static bool is_host_value(const hr_arg *arg) {
    hr_extent extent;
    const hr_tensor *tensor = arg->as.tensor;
    return arg->kind == HR_ARG_TENSOR && hr_tensor_measure(tensor, &extent) == HR_OK &&
           tensor->rank == 0 && tensor->memory == HR_MEMORY_PAGEABLE &&
           !(tensor->flags & HR_TENSOR_ORDERED);
}

/* Most scalars are an int or a float, given as that or as Python's 64-bit form of it. */
static HRI_ALWAYS_INLINE bool pack_word(const hri_parameter *parameter, const hr_arg *arg,
                                        char *target) {
    const hr_dtype given = arg->dtype;
    if (parameter->size != 4 || given.code != parameter->dtype.code || given.lanes != 1)
        return false;
    union {
        int64_t whole;
        double real;
    } wide;
    union {
        int32_t whole;
        float real;
    } word;
    memcpy(&wide, arg->as.bits, sizeof wide);
    if (given.bits == 64 && given.code == HR_FLOAT && __builtin_fabs(wide.real) <= __FLT_MAX__)
        word.real = (float)wide.real;
    else if (given.bits == 32 ||
             (given.bits == 64 && given.code == HR_INT && wide.whole == (int32_t)wide.whole))
        word.whole = (int32_t)wide.whole;
    else
        return false;
    memcpy(target, &word, sizeof word);
    return true;
}

static hr_status pack_value(const hri_parameter *parameter, const hr_arg *arg, char *target) {
    if (HRI_LIKELY(arg->kind == HR_ARG_SCALAR || arg->kind == HR_ARG_NUMBER))
        return hri_pack_scalar(parameter, arg, target);
    if (!is_host_value(arg) || arg->as.tensor->dtype.lanes != 1) return hri_mismatch(arg, "");
    const hr_arg scalar = hr_arg_scalar(arg->as.tensor->dtype, arg->as.tensor->data);
    return hri_pack_scalar(parameter, &scalar, target);
}

static hr_status pack_struct(packer *self, const hri_parameter *parameter, const hr_arg *arg,
                             char *target) {
    hr_arg bytes = *arg;
    if (is_host_value(arg) && arg->as.tensor->dtype.code == HR_OPAQUE)
        bytes = hr_arg_bytes(arg->as.tensor->data, (size_t)hri_element_bits(arg->as.tensor) / 8);
    else if (is_host_value(arg) && arg->as.tensor->dtype.code == HR_COMPLEX)
        bytes = hr_arg_scalar(arg->as.tensor->dtype, arg->as.tensor->data);
    if (bytes.kind != HR_ARG_BYTES && parameter->dtype.lanes > 1)
        return hri_pack_vector(parameter, &bytes, target);
    if (bytes.kind != HR_ARG_BYTES || !bytes.as.bytes.data)
        return hri_mismatch(arg, parameter->alignment >= 64 && hri_takes_tensor_map(parameter)
                                     ? "; pass a tensor map, from view(array).as_tensor_map"
                                     : "; pass a record, a struct or its bytes");
    if (bytes.as.bytes.size != parameter->size)
        return hri_fail(HR_ERROR_TYPE,
                        "got %zu bytes for its %u; check the fields' types and padding",
                        bytes.as.bytes.size, parameter->size);
    memcpy(target, bytes.as.bytes.data, parameter->size);
    /* A vector of numbers hides no pointer. */
    self->command->op.is_opaque |= !parameter->dtype.bits || parameter->span;
    return HR_OK;
}

/* Unless the kernel is proven to store through the map, a read-only array is taken to be read. */
static hr_status pack_map(packer *self, const hri_parameter *parameter, const hr_arg *arg,
                          char *target) {
    const hr_tensor *tensor = arg->as.mapped.tensor;
    const hr_tensor_map *map = arg->as.mapped.map;
    hr_extent extent;
    if (!tensor || !map || !map->device)
        return hri_fail(HR_ERROR_INVALID, "got a NULL or empty hr_tensor_map");
    if (!hri_takes_tensor_map(parameter)) return hri_mismatch(arg, "");
    if (map->device != self->device)
        return hri_fail(HR_ERROR_INVALID,
                        "got a tensor map that was made for %s, in a launch on %s",
                        map->device->label, self->device->label);
    const bool is_read_only = tensor->flags & HR_TENSOR_READ_ONLY;
    if (is_read_only && parameter->element_is_const && hri_is_written(parameter))
        return hri_fail(
            HR_ERROR_INVALID,
            "got the map of a read-only array, which the kernel stores to; map a writable one");
    HRI_TRY(hr_tensor_measure(tensor, &extent));
    const hri_place place = hri_tensor_place(tensor, &extent);
    HRI_TRY(check_memory(self, parameter, tensor->data, place, tensor->buffer,
                         tensor->flags & HR_TENSOR_ORDERED));
    self->command->has_bare_host_memory |= hri_is_bare(tensor, place.memory);
    add_operand(self, parameter,
                hri_tensor_operand(tensor, &extent, !is_read_only && hri_is_written(parameter)));
    memcpy(target, map->bytes, sizeof map->bytes);
    return tensor->data == map->tensor.data
               ? HR_OK
               : HRI_CALL(self->device, descriptor->move_map, target, tensor->data);
}

/* Only the size is known, so the argument's own type must settle the rest. */
static hr_status pack_untyped(packer *self, const hri_parameter *parameter, const hr_arg *arg,
                              char *target) {
    self->command->op.is_opaque = true;
    if (arg->kind == HR_ARG_BYTES) return pack_struct(self, parameter, arg, target);
    const bool is_address = arg->kind == HR_ARG_NUMBER && parameter->size == sizeof(void *) &&
                            hri_dtype_equal(arg->dtype, HR_DTYPE(HR_INT, 64)) &&
                            hri_locate(arg->as.pointer).memory != HR_MEMORY_PAGEABLE;
    if (arg->kind == HR_ARG_NUMBER && arg->dtype.code != HR_BOOL && !is_address)
        return hri_mismatch(arg,
                            ", which could be any type of that size; pass a typed scalar such as "
                            "numpy.float32(x), or give get_kernel a signature");
    if (arg->kind != HR_ARG_SCALAR && arg->kind != HR_ARG_NUMBER)
        return parameter->size == sizeof(void *) ? pack_pointer(self, parameter, arg, target)
                                                 : hri_mismatch(arg, "");
    if (arg->dtype.bits != 8 * parameter->size || parameter->size > sizeof arg->as.bits)
        return hri_mismatch(arg, ", which has another size");
    memcpy(target, arg->as.bits, parameter->size);
    return HR_OK;
}

/* Most arrays are a buffer, or a dense tensor of the very dtype, in the device's own memory. */
static HRI_ALWAYS_INLINE bool pack_plain_array(packer *self, const hri_parameter *parameter,
                                               const hr_arg *arg, char *target) {
    hri_operand operand = {.parameter = self->index, .is_written = hri_is_written(parameter)};
    hri_place place;
    if (arg->kind == HR_ARG_BUFFER && arg->as.buffer) {
        operand.buffer = arg->as.buffer;
        operand.begin = (uintptr_t)operand.buffer->address;
        operand.end = operand.begin + operand.buffer->size;
        place = operand.buffer->allocation->place;
    } else {
        const hr_tensor *tensor = operand.tensor = arg->as.tensor;
        hr_extent extent;
        if (HRI_UNLIKELY(arg->kind != HR_ARG_TENSOR || !tensor || !tensor->dtype.bits ||
                         !hri_dtype_equal(tensor->dtype, parameter->dtype) ||
                         (tensor->flags & (HR_TENSOR_READ_ONLY | HR_TENSOR_BARE)) ||
                         !hri_measure_dense(tensor, &extent)))
            return false;
        operand.buffer = tensor->buffer;
        if (tensor->flags & HR_TENSOR_ORDERED) operand.ordering = HRI_ORDER_BY_USER;
        operand.begin = extent.begin;
        operand.end = extent.end;
        place = (hri_place){tensor->memory, tensor->device};
    }
    if (HRI_UNLIKELY(place.device != self->device || place.memory != HR_MEMORY_DEVICE ||
                     parameter->element_may_point || parameter->element_is_volatile ||
                     (operand.begin & (parameter->element_alignment - 1))))
        return false;
    self->operands[self->command->operand_count++] = operand;
    memcpy(target, &operand.begin, sizeof operand.begin);
    return true;
}

static hr_status pack_one(packer *self, const hri_parameter *parameter, const hr_arg *arg,
                          char *target) {
    if (HRI_UNLIKELY(arg->kind == HR_ARG_TENSOR && !arg->as.tensor))
        return hri_fail(HR_ERROR_INVALID, "got a NULL hr_tensor");
    if (arg->kind == HR_ARG_TENSOR_MAP) return pack_map(self, parameter, arg, target);
    switch (parameter->kind) {
    case HRI_PARAMETER_SCALAR: return pack_value(parameter, arg, target);
    case HRI_PARAMETER_POINTER: return pack_pointer(self, parameter, arg, target);
    case HRI_PARAMETER_SPAN:
        self->command->op.is_opaque |= parameter->element_may_point;
        if (arg->kind == HR_ARG_TENSOR) return pack_tensor(self, parameter, arg, target);
        if (arg->kind == HR_ARG_BYTES && parameter->span->order == HRI_SPAN_FLAT)
            return pack_struct(self, parameter, arg, target);
        return hri_mismatch(arg, "; pass an array, which has a shape");
    case HRI_PARAMETER_STRUCT: return pack_struct(self, parameter, arg, target);
    case HRI_PARAMETER_UNTYPED: return pack_untyped(self, parameter, arg, target);
    }
    __builtin_unreachable();
}

static HRI_APART hr_status pack_or_explain(packer self, const char *kernel,
                                           const hri_parameter *parameter, const hr_arg *arg,
                                           char *target) {
    const hr_status status = pack_one(&self, parameter, arg, target);
    return status == HR_OK ? HR_OK : hri_blame_argument(status, kernel, parameter, self.index);
}

HRI_HOT hr_status hri_pack(const hr_kernel *kernel, const hri_function *function, hr_args args,
                           hri_operand *operands, hri_command *command) {
    const hri_signature *signature = function->signature;
    if (HRI_UNLIKELY(args.count != signature->count))
        return hri_refuse_count(kernel, signature->count, args.count);
    if (args.count) HRI_REQUIRE(args.items);
    packer self = {function->device, command, operands, 0};
    command->operands = operands;
    /* A batch compares these bytes with its last turn's, padding and all. */
    memset(command->op.kernel.parameters, 0, function->parameters_size);
    for (; self.index < args.count; self.index++) {
        const hri_parameter *parameter = &signature->parameters[self.index];
        char *target = (char *)command->op.kernel.parameters + function->offsets[self.index];
        const hr_arg *arg = &args.items[self.index];
        const bool is_packed =
            parameter->kind == HRI_PARAMETER_POINTER
                ? pack_plain_array(&self, parameter, arg, target)
                : parameter->kind == HRI_PARAMETER_SCALAR &&
                      (arg->kind == HR_ARG_SCALAR || arg->kind == HR_ARG_NUMBER) &&
                      pack_word(parameter, arg, target);
        if (HRI_LIKELY(is_packed)) continue;
        const uint32_t declared = command->operand_count;
        HRI_TRY(pack_or_explain(self, kernel->name, parameter, arg, target));
        uint64_t word;
        for (size_t at = 0;
             command->operand_count == declared && at + sizeof word <= parameter->size;
             at += sizeof word) {
            memcpy(&word, target + at, sizeof word);
            command->may_hide_addresses |= hri_may_be_address(word);
        }
    }
    return HR_OK;
}
