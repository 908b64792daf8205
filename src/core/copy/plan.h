/* A copy, reduced to bytes and to as few axes as it can have. */
#ifndef HRI_CORE_PLAN_H
#define HRI_CORE_PLAN_H

#include "core/order/order.h"
#include "core/tensor/tensor.h"

enum { HRI_TARGET, HRI_SOURCE };

typedef struct hri_copy_axis {
    int64_t length;
    int64_t strides[2]; /* in bytes, of the target and of the source */
} hri_copy_axis;

/* Runs of `run` bytes, contiguous on both sides, along `rank` axes from the slowest to the fastest.
 */
typedef struct hri_copy_plan {
    char *data[2];
    size_t run, size; /* `size` is the bytes in all */
    int rank;
    hri_copy_axis axes[HR_MAX_RANK];
} hri_copy_plan;

/* Plans a copy of tensors that are not empty and whose elements are whole bytes, in the order that
 * walks the memory of the `leader` side upwards. */
void hri_plan_copy(const hr_tensor *const tensors[2], int leader, hri_copy_plan *plan);

/* Whether a side is one contiguous range, in the plan's order. */
bool hri_plan_is_dense(const hri_copy_plan *plan, int side);

/* Copies `size` bytes from `offset` on, counted in the plan's order, on the calling thread. A side
 * for which `dense` is not NULL is that memory instead, which holds just those bytes. */
void hri_plan_run(const hri_copy_plan *plan, size_t offset, size_t size, char *const dense[2]);

/* A copy under way: `operands` give the tensors, and so their buffers, producers and flags. */
typedef struct hri_copy {
    const hri_route *route;
    hri_operand operands[2];
    hri_place places[2];
    hri_copy_plan plan;
} hri_copy;

/* Checks and plans a copy, and sends its commands. */
hr_status hri_copy_command_to(const hri_route *route, const hr_tensor *target,
                              const hr_tensor *source);

/* Sends it as a kernel. The stream's device reaches both sides. */
hr_status hri_copy_by_kernel(const hri_copy *copy);

/* Fills the target, which is also the source, with a word of 1, 2, 4, 8 or 16 bytes. */
hr_status hri_fill_by_kernel(const hri_copy *fill, const void *word, int word_size);

/* Does it through pinned memory. `host_side` is pageable, the other is dense, and both are ready.
 */
hr_status hri_copy_staged(hr_device *device, const hri_copy_plan *plan, int host_side);

/* From this size on, staging a contiguous copy on several threads beats the driver. */
#define HRI_STAGED_COPY ((size_t)4 << 20)

#endif
