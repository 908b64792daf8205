/* Executable graphs. */
#ifndef HRI_CORE_EXECUTABLE_H
#define HRI_CORE_EXECUTABLE_H

#include "base/lock.h"
#include "core/graph/outline.h"
#include "core/order/claims.h"

/* Graph memory that a launch leaves allocated, or that it frees for another graph. */
typedef struct hri_memory_effect {
    hri_allocation *allocation;
    const hri_entry *entry;
} hri_memory_effect;

/* The check's part of an executable, which frees `acts` and releases `last_launch.before`. */
typedef struct hri_graph_check {
    struct hri_act *acts; /* one for each entry */
    hri_moment last_launch;
    bool is_sound; /* its nodes did not race at launch number `sound_at` */
    uint64_t sound_at;
} hri_graph_check;

/* A change holds hri_graph_lock and then `lock`, so either is enough for reading. */
struct hr_executable {
    hri_object object;
    hr_device *device;
    void *native;
    uint32_t flags;
    hri_native_graph *origin; /* that has the outline's nodes */
    hri_native_graph *source; /* that it was last updated from; or NULL */
    hri_outline outline;      /* with the work as it is now */
    hri_map places;           /* from a node to its entry's index, once that is asked for */
    hri_handles attached;
    uint64_t attached_since;
    HRI_VECTOR(hri_memory_effect) effects;
    HRI_VECTOR(const hri_entry *) records;
    HRI_VECTOR(const hri_entry *) host_calls;

    hri_lock lock;
    uint64_t launches;
    struct hri_label *label; /* made at a launch, and dropped by a change */
    hri_usage usage;
    hri_claims claims; /* of the first `claimed` entries, and of `followed` */
    size_t claimed;
    hri_handles followed;  /* held: the work of the graphs that its kernels launch */
    atomic_uint libraries; /* a bit for each whose arrays it has had */
    HRI_VECTOR(struct hri_producer_stream {
        void *native;
        size_t holders;
    })
    producers; /* of other arrays */
    hri_graph_check check;

    atomic_bool is_overlapped;
    bool is_new_to_device; /* which so does not order its next launch with the last */
    hri_link link;         /* among its origin's overlapped ones */

    /* For rebinding, from the first on: each operand of each entry by its bytes, and the entries
     * that are opaque, and those that are so but for being host functions. */
    bool is_indexed;
    hri_access *operands;
    size_t opaque_count, host_count;

    /* Changes to graphs for device launch are numbered, so that what launches one can follow. */
    uint64_t changed_at;
    _Atomic uint64_t followed_to; /* UINT64_MAX if its kernels are given no graph */
    hri_retiree retiree;
};

/* Claims the work's memory, for as long as the executable has the work. */
hr_status hri_executable_adopt(hr_executable *self, const hri_work *work);

void hri_executable_abandon(hr_executable *self, const hri_work *work);

/* Keeps the index of operands up, as entry `index` gains or loses work. It is dropped on failure.
 */
void hri_executable_index(hr_executable *self, size_t index, const hri_work *work, bool is_added);

/* Drops the claims of a list of work, and releases it. */
void hri_executable_disown(hr_executable *self, hri_handles *works);

/* overlap.c. The first leaves `native` NULL if it finds nothing to overlap. The second needs both
 * locks, and the third is for the executable's end. */
hr_status hri_instantiate_overlapped(hr_executable *self, const hri_family *family);
hr_status hri_end_overlap(hr_executable *self);
void hri_forget_overlap(hr_executable *self);

/* The executable has been changed. */
void hri_note_change(hr_executable *self);

/* Refuses work that the executable's flags rule out. */
hr_status hri_executable_admit(const hr_executable *self, const hri_work *work);

/* Refuses a body, and a graph that is being captured. */
hr_status hri_check_finished(const hr_graph *graph);

/* Puts the entry of the back end's node, if there is one, before the thread's message. */
hr_status hri_blame(const hri_outline *outline, const void *culprit, hr_status status);

/* check.c: the race check of a launch, under the executable's lock, and what a record node covers
 * in the launch that was just admitted. The executable holds `before`. */
hr_status hri_race_admit_graph(hr_executable *executable, hr_stream *stream);
hri_moment hri_race_moment_of_node(const hr_executable *executable, const hri_entry *record);

/* A change to an executable, which happens whole or not at all. It holds the executable's lock. */
typedef struct hri_change hri_change;

hr_status hri_change_begin(hr_executable *executable, hri_change **change);

/* Checks and notes new work for an entry. */
hr_status hri_change_add(hri_change *change, size_t index, hri_work *work);

/* Tells the back end of the first `count` that were noted, or of all, node by node. */
hr_status hri_change_send(hri_change *change, size_t count);

/* Takes the change if `status`, which it gives back, is HR_OK. */
hr_status hri_change_end(hri_change *change, hr_status status);

#endif
