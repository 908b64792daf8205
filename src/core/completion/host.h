/* Host functions, as commands. */
#ifndef HRI_CORE_HOST_H
#define HRI_CORE_HOST_H

#include "core/stream/command.h"

/* Makes the command of a host function, and gives it to `use`. The command takes `owner`, which may
 * be NULL, only if that succeeds. `stream` is where it is to be queued, if anywhere. */
hr_status hri_host_command(hr_stream *stream, void (*function)(void *data), void *data,
                           const hr_owner *owner,
                           hr_status (*use)(void *user, hri_command *command), void *user);

/* A host function is about to be queued on a stream, by itself or in a graph; and then, if that has
 * failed, it was not. `data` is the operation's. */
hr_status hri_host_call_expect(void *data, const hr_stream *stream, hri_timeline *timeline);
void hri_host_call_retract(void *data);

const hr_owner *hri_host_call_owner(const void *data);

/* What the user gave, from the function and data of a command or a node. Others' pass through. */
void hri_host_function_unwrap(void (**function)(void *data), void **data);

#endif
