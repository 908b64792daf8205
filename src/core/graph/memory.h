/* Graph memory: buffers that a node allocates, in each launch, at one address. */
#ifndef HRI_CORE_GRAPH_MEMORY_H
#define HRI_CORE_GRAPH_MEMORY_H

#include "core/graph/graph.h"

hr_status hri_make_allocation(hr_device *device, size_t size, hri_work **work);
hr_status hri_make_free(hr_device *device, hr_buffer *buffer, hri_work **work);

/* These need hri_graph_lock. */

hr_status hri_check_free(const hri_family *family, const hri_work *work);

/* Refuses work on memory that the family has a free node for. */
hr_status hri_check_not_freed(const hri_family *family, const hri_work *work);

/* For any work that has just been added. */
void hri_note_memory_node(hri_family *family, hri_work *work);

#endif
