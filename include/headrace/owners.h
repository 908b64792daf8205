/* For a garbage collector: which owners a handle keeps alive.
 *
 * Each function calls `visit` for the owners behind one reference to a handle, with the share of
 * each that this reference holds. If the shares of all of a program's handles add up to 1, nothing
 * else holds that owner. What queued work may still need is left out. They ask no device. `visit`
 * must not call the library. */
#ifndef HEADRACE_OWNERS_H
#define HEADRACE_OWNERS_H

#include <headrace/buffer.h>
#include <headrace/graph_executable.h>

HR_BEGIN_DECLS

typedef void hr_owner_visitor(const hr_owner *owner, double share, void *data);

HR_API void hr_buffer_visit_owners(hr_buffer *buffer, hr_owner_visitor *visit, void *data);
HR_API void hr_graph_visit_owners(hr_graph *graph, hr_owner_visitor *visit, void *data);
HR_API void hr_executable_visit_owners(hr_executable *executable, hr_owner_visitor *visit,
                                       void *data);

HR_END_DECLS

#endif
