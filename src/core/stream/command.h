/* A command: an operation, with what it reads, writes and keeps. It lives on its caller's stack. */
#ifndef HRI_CORE_STREAM_COMMAND_H
#define HRI_CORE_STREAM_COMMAND_H

#include "core/stream/stream.h"
#include "core/tensor/tensor.h"
#include <stddef.h>

/* How an operand is ordered with other streams' work on its bytes. Later work waits for any. */
typedef enum hri_ordering {
    HRI_ORDER_ALWAYS,
    HRI_ORDER_VOLATILE, /* it does not wait for another that is volatile */
    HRI_ORDER_BY_USER,  /* it does not wait, and the race check watches */
    HRI_ORDER_UNSEEN    /* the work has been queued already */
} hri_ordering;

/* The `parameter` of an operand that no argument declares. */
#define HRI_HIDDEN UINT32_MAX

/* Memory that a command reads or writes. It starts as an hri_range does. */
typedef struct hri_operand {
    uintptr_t begin, end;
    uint32_t parameter;
    bool is_read_only;
    bool is_written;
    bool may_race;
    uint8_t ordering : 7;
    bool has_gaps : 1;       /* its tensor may leave out bytes of the range */
    const hr_tensor *tensor; /* the layout within the range, and its producer; or NULL */
    hr_buffer *buffer;       /* kept alive until the command is done; or NULL */
} hri_operand;

_Static_assert(offsetof(hri_operand, may_race) == offsetof(hri_range, may_race), "a range");

static inline hri_operand hri_tensor_operand(const hr_tensor *tensor, const hr_extent *extent,
                                             bool is_written) {
    return (hri_operand){.begin = extent->begin,
                         .end = extent->end,
                         .tensor = tensor,
                         .buffer = tensor->buffer,
                         .is_written = is_written,
                         .ordering = tensor->flags & HR_TENSOR_ORDERED ? HRI_ORDER_BY_USER
                                                                       : HRI_ORDER_ALWAYS,
                         .has_gaps = !extent->is_contiguous,
                         .is_read_only = tensor->flags & HR_TENSOR_READ_ONLY};
}

static inline hri_operand hri_buffer_operand(hr_buffer *buffer, bool is_written) {
    const uintptr_t begin = (uintptr_t)buffer->address;
    return (hri_operand){begin, begin + buffer->size, .is_written = is_written, .buffer = buffer};
}

/* Anything else that must outlast a command: a kernel's code, a host function, a graph. */
typedef struct hri_kept {
    void *object; /* counted */
    struct hri_usage *usage;
} hri_kept;

typedef struct hri_command {
    hri_operation op;
    const hri_operand *operands;
    const hri_kept *kept;
    uint32_t operand_count, kept_count;
    bool has_aliases_added;
    bool has_bare_host_memory;     /* so the call waits for it, unless it is captured */
    bool may_hide_addresses;       /* of a kernel: among its parameters */
    uint32_t hidden_count;         /* the last so many operands are HRI_HIDDEN */
    const struct hri_label *label; /* what a GPU's fault calls it; or NULL */
    hr_kernel *source;             /* of a kernel: what the user launched */
    struct hri_function *function; /* and its signature on this device */
} hri_command;

/* The operation, ready for a back end. */
static inline const hri_operation *hri_operation_of(hri_command *command) {
    command->op.ranges = command->operands;
    command->op.range_count = command->operand_count - command->hidden_count;
    command->op.range_size = sizeof(hri_operand);
    return &command->op;
}

#endif
