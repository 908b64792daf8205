/* Operands that no argument declares: the allocation behind an integer address, a word of a struct
 * or another library's array, and a module's variables. */
#ifndef HRI_CORE_ORDER_HIDDEN_H
#define HRI_CORE_ORDER_HIDDEN_H

#include "core/buffer/buffer.h"
#include "core/stream/command.h"

/* A command's operands, once it has hidden ones. Zero is empty. */
typedef struct hri_hidden {
    HRI_VECTOR(hri_operand) operands;
    size_t first; /* from here on it holds their buffers */
} hri_hidden;

/* Points the command at its operands with this one added. Takes the reference to its buffer. */
hr_status hri_hidden_add(hri_hidden *hidden, hri_command *command, hri_operand operand);

/* Whether the operand may be another name for memory of ours. */
static inline bool hri_may_alias(const hri_operand *operand) {
    return operand->buffer ? operand->buffer->allocation->alias != NULL
                           : atomic_load_explicit(&hri_exported_count, memory_order_relaxed) != 0;
}

/* Adds the allocation behind each such operand. */
hr_status hri_hidden_add_aliases(hri_hidden *hidden, hri_command *command);
void hri_hidden_free(hri_hidden *hidden);

#endif
