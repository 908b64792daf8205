/* Our own captures. All of this needs hri_graph_lock. */
#ifndef HRI_CORE_GRAPH_CAPTURE_H
#define HRI_CORE_GRAPH_CAPTURE_H

#include "core/graph/graph.h"
#include "core/graph/infer.h"
#include "core/stream/captures.h"

/* A stream in a capture that infers. */
typedef struct hri_strand {
    const void *stream;
    hri_inference *inference;
} hri_strand;

typedef struct hri_capture {
    hri_open_capture open;
    hr_graph *graph;   /* held */
    hr_stream *origin; /* held */
    pthread_t thread;
    hr_capture_options options;
    HRI_VECTOR(hri_strand) strands;
    bool is_put_off; /* its user has ended it, and the driver is yet to */
    struct hri_capture *next;
} hri_capture;

/* The open captures. */
extern hri_capture *hri_captures;
extern const hri_sink hri_capture_sink;

/* The one that has the back end's `id`; or NULL. */
hri_capture *hri_find_capture(const hr_stream *stream, uint64_t id);

#endif
