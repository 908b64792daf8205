/* Packing arguments by the kernel's signature.
 *
 * A refusal's message starts at "got ...", and hri_pack puts the kernel, the argument and its type
 * before it. */
#ifndef HRI_CORE_PACK_H
#define HRI_CORE_PACK_H

#include "core/kernel/module.h"
#include "core/stream/command.h"

/* Writes `command->op.kernel.parameters`, and adds to `operands`, which has room for every
 * argument. Sets the command's operands, and whether it is opaque and whether it blocks. */
hr_status hri_pack(const hr_kernel *kernel, const hri_function *function, hr_args args,
                   hri_operand *operands, hri_command *command);

/* Converts a scalar argument to a scalar parameter. */
hr_status hri_pack_scalar(const hri_parameter *parameter, const hr_arg *arg, void *target);

/* Whether a scalar argument is an integer, and then whether it is an address, which it gives. */
hr_status hri_scalar_address(const hr_arg *arg, uint64_t *address);

/* Fills in a span from a measured tensor of the right dtype. */
hr_status hri_pack_span(const hri_parameter *parameter, const hr_tensor *tensor,
                        const hr_extent *extent, char *target);

/* Fills in the count of a cuda::std::span over so many bytes. */
hr_status hri_pack_count(const hri_parameter *parameter, size_t size, char *target);

/* Converts a list, a small host array or a complex number to a vector parameter. */
hr_status hri_pack_vector(const hri_parameter *parameter, const hr_arg *arg, char *target);

/* A signed index passes for an unsigned one of its width, as in C. Any other change of sign could
 * change a value that people do store. */
static inline bool hri_same_element(hr_dtype wanted, hr_dtype given) {
    return wanted.bits == given.bits &&
           (wanted.code == given.code ||
            (wanted.code == HR_UINT && given.code == HR_INT && given.bits >= 32));
}

/* Whether an array of numbers can be the storage of a pointer's structs: it is bytes, or one of
 * their fields is such a number. */
bool hri_struct_holds(const hri_parameter *parameter, hr_dtype given);

/* Puts the kernel, the argument and its type before the message. */
hr_status hri_blame_argument(hr_status status, const char *kernel, const hri_parameter *parameter,
                             size_t index);

/* Refuses an argument as being of the wrong sort: "got a float64 array". `advice` may be "". */
__attribute__((cold)) void hri_set_mismatch(const hr_arg *arg, const char *advice);
#define hri_mismatch(arg, advice) (hri_set_mismatch(arg, advice), HR_ERROR_TYPE)

#endif
