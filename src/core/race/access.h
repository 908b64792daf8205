/* Accesses, and trees of them that are searched by address and by age. */
#ifndef HRI_CORE_ACCESS_H
#define HRI_CORE_ACCESS_H

#include "base/list.h"
#include "core/race/race.h"

/* The bytes of an operand. With no axes they are the whole range. */
typedef struct hri_footprint {
    uintptr_t begin, end;
    hr_dtype dtype;
    uint32_t flags;
    int rank;
    const int64_t *shape, *strides;
} hri_footprint;

hri_footprint hri_footprint_of(const hri_operand *operand);

/* A command, or a node of a graph. */
typedef struct hri_act {
    const hri_command *command;
    hri_origin origin;
    size_t node; /* its number plus 1, or 0 */

    /* Of a node: by how many ticks it comes before its launch's end, and whether it follows a wait
     * node. */
    size_t lead;
    bool is_behind_wait;
} hri_act;

/* Who touches the bytes, for messages. It may outlast all that it names. */
typedef struct hri_accessor {
    hri_origin origin;
    const void *stream; /* the native handle; NULL within a graph */
    size_t node;
    int kind;
    uint32_t parameter;
    bool is_written;
    char kernel[63];
} hri_accessor;

void hri_describe_accessor(hri_accessor *accessor, const void *stream, const hri_act *act,
                           const hri_operand *operand);

/* A tree is a treap, and has one access for each footprint and owner. */
typedef struct hri_access {
    struct hri_access *children[2];
    uintptr_t reach; /* no access below ends later */
    uint64_t newest; /* nor has a later tick */
    uint64_t tick, priority;
    hri_footprint footprint;
    const void *owner;
    struct hri_access **tree;
    hri_link by_age, by_owner; /* for its keeper; zero in a new access */
    size_t holders;            /* likewise */
    hri_accessor accessor;
    int64_t axes[];
} hri_access;

/* Finds or adds the access, and moves it on to `tick`, never back. NULL if memory runs out. */
hri_access *hri_access_note(hri_access **tree, const hri_footprint *footprint, const void *owner,
                            uint64_t tick);

/* Sets its tick back to 0. */
void hri_access_lower(hri_access *access);

/* Takes it out of its tree, and frees it. */
void hri_access_remove(hri_access *access);

/* The first access later than `tick` that shares a byte with `footprint`, and is `wanted`. */
typedef struct hri_search {
    const hri_footprint *footprint;
    uint64_t tick;
    bool (*is_wanted)(const hri_access *access, const struct hri_search *search);
    bool asks_first; /* `is_wanted` costs less than comparing two layouts */
} hri_search;

const hri_access *hri_access_find(const hri_access *tree, const hri_search *search);

/* Raises the search's tick to that of the latest access which it can find. */
void hri_access_find_newest(const hri_access *tree, hri_search *search);

/* Whether two ranges share a byte that no access of `marks` has. */
bool hri_meet_outside(const hri_access *marks, const hri_footprint *a, const hri_footprint *b);

/* Frees a whole tree. */
void hri_access_clear(hri_access *tree);

/* Searches what has been read and what has been written for a rival of an operand, and reports it.
 */
hr_status hri_check_trees(hri_access *const trees[2], const hri_search *search, const void *stream,
                          const hri_act *act, const hri_operand *operand);

/* Whether the two meet outside the bytes that are marked as shared. Needs the tracks' lock. */
bool hri_is_unintended(const hri_access *earlier, const hri_search *search);

/* Checks and notes acts as one command. It follows `last`, which then moves to its end, and the
 * acts behind a wait follow `awaited` too. */
hr_status hri_admit_acts(hr_stream *stream, const hri_act *acts, size_t count, hri_moment awaited,
                         hri_moment *last);

#endif
