/* Our own captures. All of this needs hri_graph_lock. */
#ifndef HRI_CORE_GRAPH_CAPTURE_H
#define HRI_CORE_GRAPH_CAPTURE_H

#include "core/graph/graph.h"
#include "core/graph/infer.h"
#include "core/order/hazards.h"
#include "core/stream/captures.h"

/* A stream that has added work to a capture. */
typedef struct hri_strand {
    const void *stream;
    hri_inference *inference; /* once it infers */
    HRI_VECTOR(uint64_t)
    follows; /* for each strand: the last of its nodes that this is known to follow */
} hri_strand;

typedef struct hri_capture {
    hri_open_capture open;
    hr_graph *graph;   /* held */
    hr_stream *origin; /* held */
    pthread_t thread;
    hr_capture_options options;
    HRI_VECTOR(hri_strand) strands;
    hri_access *trees[2]; /* of the first `noted` nodes: what they read, and write */
    size_t noted;
    bool is_put_off; /* its user has ended it, and the driver is yet to */
    struct hri_capture *next;
} hri_capture;

/* The open captures. */
extern hri_capture *hri_captures;
extern const hri_sink hri_capture_sink;

hr_status hri_strand_of(hri_capture *self, const hr_stream *stream, hri_strand **strand);

/* forks.c: makes a stream's next node follow the nodes of other streams that `work` conflicts with.
 */
hr_status hri_order_forks(hri_capture *self, hr_stream *stream, const hri_work *work);

/* The one that has the back end's `id`; or NULL. */
hri_capture *hri_find_capture(const hr_stream *stream, uint64_t id);

#endif
