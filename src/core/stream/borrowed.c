/* The timelines of borrowed streams. A handle says little, as it may be a new stream at an old
 * address, or each thread's own default stream. So they go by the driver's identity of the stream,
 * and each thread keeps those that it used last, which needs no lock. */
#include <string.h>

#include "base/alloc.h"
#include "core/stream/stream.h"

enum { RECENT_STREAMS = 64 };

typedef struct recent {
    uint64_t identity;
    hri_timeline *timeline;
} recent;

static pthread_key_t key;
static int key_error;

static void forget_all(void *data) {
    recent *table = data;
    for (size_t i = 0; i < RECENT_STREAMS && table[i].timeline && !hri_is_forked; i++)
        hri_timeline_close(table[i].timeline);
    free(table);
}

static void create_key(void) {
    key_error = pthread_key_create(&key, forget_all);
}

static hr_status get_table(recent **table) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    *table = key_error ? NULL : pthread_getspecific(key);
    if (HRI_LIKELY(*table)) return HR_OK;
    *table = hri_alloc(RECENT_STREAMS, sizeof **table);
    if (*table && !key_error && pthread_setspecific(key, *table) == 0) return HR_OK;
    free(*table);
    return hri_fail(HR_ERROR_OUT_OF_MEMORY, "out of memory for a thread's streams");
}

hr_status hri_borrowed_timeline(hr_stream *stream, hri_timeline **timeline) {
    recent *table, wanted = {0};
    HRI_TRY(get_table(&table));
    HRI_TRY(HRI_CALL(stream->device, stream->identify, stream->native, &wanted.identity));
    size_t at = 0;
    for (; at < RECENT_STREAMS && table[at].timeline && !wanted.timeline; at++)
        if (table[at].identity == wanted.identity && table[at].timeline->device == stream->device)
            wanted = table[at];
    if (wanted.timeline) {
        at--;
    } else {
        HRI_TRY(hri_timeline_create(stream->device, NULL, &wanted.timeline));
        if (at == RECENT_STREAMS) hri_timeline_close(table[--at].timeline);
    }
    memmove(table + 1, table, at * sizeof *table);
    table[0] = wanted;
    *timeline = wanted.timeline;
    return HR_OK;
}
