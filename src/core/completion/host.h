/* Host functions, as commands. */
#ifndef HRI_CORE_HOST_H
#define HRI_CORE_HOST_H

#include "backend/command.h"

/* `command` points at `operand`, so this must not be moved. The operand's buffer has no bytes: it
 * stands for the function and its owner, which live as long as it does. */
typedef struct hri_host_command {
    hri_command command;
    hri_operand operand;
} hri_host_command;

hr_status hri_host_command_begin(hri_host_command *host, void (*function)(void *data), void *data);

/* Takes `owner`, which may be NULL, if `status` says that the command was taken. Gives `status`. */
hr_status hri_host_command_end(hri_host_command *host, const hr_owner *owner, hr_status status);

/* What the user gave, from the function and data of a command or a node. Others' pass through. */
void hri_host_function_unwrap(void (**function)(void *data), void **data);

#endif
