/* Sharing buffers and events between processes that use the same device of one machine.
 *
 * A descriptor is plain bytes, to be sent in any way. Imports check them against damage, not
 * against malice. The process that made the buffer or event must keep it until all others have
 * released theirs. Nothing here orders work: sync before sending a buffer, or share an event beside
 * it. */
#ifndef HEADRACE_IPC_H
#define HEADRACE_IPC_H

#include <headrace/types.h>

HR_BEGIN_DECLS

typedef struct hr_ipc_descriptor {
    unsigned char bytes[192];
} hr_ipc_descriptor;

/* The buffer, which may be a slice, must be from a resource with HR_RESOURCE_IPC, or be imported.
 */
HR_API hr_status hr_buffer_export_ipc(hr_buffer *buffer, hr_ipc_descriptor *descriptor);

/* `stream` becomes the buffer's own, and must be of the memory's device; NULL is that device's
 * default stream. All imports of one allocation share a mapping, and the first one's stream. In the
 * process that made it, they are slices of the original. Blocks. */
HR_API hr_status hr_buffer_import_ipc(hr_stream *stream, const void *descriptor, size_t size,
                                      hr_buffer **buffer);

/* Whether its memory is another process's. */
HR_API bool hr_buffer_is_imported(const hr_buffer *buffer);

/* The event must have HR_EVENT_IPC. Any process may record it; a wait is for the last record that
 * was made before the call, so the waiter must first hear that it was. Graphs cannot hold it. */
HR_API hr_status hr_event_export_ipc(hr_event *event, hr_ipc_descriptor *descriptor);
HR_API hr_status hr_event_import_ipc(const void *descriptor, size_t size, hr_event **event);

HR_END_DECLS

#endif
