#include "core/order/hidden.h"
#include <stdlib.h>

hr_status hri_hidden_add(hri_hidden *hidden, hri_command *command, hri_operand operand) {
    if (HRI_RESERVE(&hidden->operands, (size_t)command->operand_count + 1) != HR_OK) {
        hri_release(operand.buffer);
        return HR_ERROR_OUT_OF_MEMORY;
    }
    if (!hidden->operands.count) {
        for (; hidden->first < command->operand_count; hidden->first++)
            hidden->operands.items[hidden->first] = command->operands[hidden->first];
    }
    operand.parameter = HRI_HIDDEN;
    hidden->operands.items[command->operand_count++] = operand;
    hidden->operands.count = command->operand_count;
    command->operands = hidden->operands.items;
    command->hidden_count++;
    return HR_OK;
}

hr_status hri_hidden_add_aliases(hri_hidden *hidden, hri_command *command) {
    for (size_t i = 0, count = command->operand_count; i < count; i++) {
        hri_operand operand = command->operands[i];
        if (!hri_may_alias(&operand)) continue;
        hri_allocation *found = operand.buffer ? hri_retain(operand.buffer->allocation->alias)
                                               : hri_addresses_find(operand.begin, operand.end);
        operand.buffer = found ? &found->whole : NULL;
        if (found) HRI_TRY(hri_hidden_add(hidden, command, operand));
    }
    return HR_OK;
}

static void release_all(void *data) {
    const hri_hidden *hidden = data;
    for (size_t i = hidden->first; i < hidden->operands.count; i++)
        hri_release(hidden->operands.items[i].buffer);
}

void hri_hidden_free(hri_hidden *hidden) {
    if (hidden->operands.count) hri_keeping_message(release_all, hidden);
    free(hidden->operands.items);
}
