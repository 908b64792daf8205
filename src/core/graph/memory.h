/* Graph memory: buffers that a node allocates, in each launch, at one address. */
#ifndef HRI_CORE_GRAPH_MEMORY_H
#define HRI_CORE_GRAPH_MEMORY_H

#include "core/graph/graph.h"

/* An allocation's `block`: the serials of the family that allocates it, and of the last to free it.
 */
typedef struct hri_lineage {
    uint64_t allocator, freer;
} hri_lineage;

/* NULL unless it is graph memory. */
hri_lineage *hri_lineage_of(const hr_buffer *buffer);

/* Frees it outside any graph. */
hr_status hri_free_now(hr_buffer *buffer, hr_stream *stream);

hr_status hri_make_allocation(hr_device *device, size_t size, hri_work **work);
hr_status hri_make_free(hr_device *device, hr_buffer *buffer, hri_work **work);

/* These need hri_graph_lock. */

hr_status hri_check_free(const hri_family *family, const hri_work *work);

/* Refuses work on memory that the family has a free node for. */
hr_status hri_check_not_freed(const hri_family *family, const hri_work *work);

/* For any work that has just been added. */
void hri_note_memory_node(hri_family *family, hri_work *work);

#endif
