/* The check. It finds bugs inside kernels, which the next sync reports as HR_ERROR_DEVICE, and
 * which docs/debugging.md lists. It also finds a missing wait between streams, whatever the timing.
 * That matters for HR_TENSOR_ORDERED tensors, whose order is left to the caller.
 *
 * While it is on, a command that would touch bytes that an earlier one touches, with no order
 * between the two and one of them writing, is not queued, and gives HR_ERROR_RACE. A kernel counts
 * as writing all of each array that it may write. docs/races.md says what counts as order, and what
 * the check cannot see.
 */
#ifndef HEADRACE_CHECK_H
#define HEADRACE_CHECK_H

#include <headrace/types.h>

HR_BEGIN_DECLS

/* For the whole process. At first it is on if HEADRACE_CHECK is set to anything but 0. Work that
 * was queued before it was switched on counts as done. */
HR_API void hr_set_checking(bool is_on);
HR_API bool hr_is_checking(void);

/* Names the place that queues this thread's commands from now on, for the check's messages. `file`
 * must last as long as the process, as __FILE__ does, or be NULL. */
HR_API void hr_check_set_origin(const char *file, int line);

/* Marks the bytes of a buffer, which may be a slice, as shared on purpose, as by atomics. They then
 * order no two launches on different streams, and the check lets those pass. The mark lasts as long
 * as the whole buffer. */
HR_API hr_status hr_check_allow_races(hr_buffer *buffer);

/* Tells the check that another library has the stream's handle, and so may make its own streams
 * wait for it. */
HR_API void hr_check_lend_stream(hr_stream *stream);

HR_END_DECLS

#endif
