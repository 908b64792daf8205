/* What the CUDA back end's graph files share. */
#ifndef HRI_CUDA_GRAPH_H
#define HRI_CUDA_GRAPH_H

#include "backend/cuda/slots.h"

/* `node` points into the rest, so this must not be moved. */
typedef struct hri_cuda_step {
    CUgraphNodeParams node;
    size_t size;
    void *packed[5];
    void *each[HRI_MAX_PARAMETERS];
} hri_cuda_step;

hr_status hri_cuda_translate(hri_cuda_device *device, const hri_operation *step,
                             hri_cuda_step *out);

hr_status hri_cuda_graph_add(void *device, void *graph, hri_handle_span after,
                             const hri_operation *step, void **node, void **bodies);
hr_status hri_cuda_graph_set(void *device, void *node, const hri_operation *step);
hr_status hri_cuda_graph_describe(void *device, void *node, hri_operation *step);

#endif
