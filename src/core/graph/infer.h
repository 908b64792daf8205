/* Inferring a command's dependencies from the bytes that it reads and writes. */
#ifndef HRI_CORE_INFER_H
#define HRI_CORE_INFER_H

#include "backend/graph.h"
#include "core/stream/command.h"

typedef struct hri_inference hri_inference;

hr_status hri_inference_create(hri_inference **inference);
void hri_inference_free(hri_inference *self);

/* The nodes that a command must follow. If `frontier` is not the leaves, something else has been
 * captured meanwhile, and all from now on follows it. */
hr_status hri_infer(hri_inference *self, hri_handle_span frontier, const hri_command *command,
                    hri_handle_span *after);

/* The command of the last hri_infer has become `node`. */
void hri_inference_note(hri_inference *self, const hri_command *command, void *node);

/* The nodes that nothing follows yet. */
hri_handle_span hri_inference_leaves(const hri_inference *self);

#endif
