/* Ordering a graph's launches, at a cost that does not grow with its nodes.
 *
 * A graph has a claim on each footprint that it touches. While a claim stands, it speaks for the
 * graph's last launch, and a new launch has nothing to wait for there. Other work that conflicts
 * with it settles it: the last launch becomes an ordinary access, and the next launch orders that
 * claim as it would an operand. Launches of one graph follow each other, so only the last matters.
 */
#ifndef HRI_CORE_ORDER_CLAIMS_H
#define HRI_CORE_ORDER_CLAIMS_H

#include "core/order/hazards.h"

/* A graph's claims. Its owner makes the calls one at a time. */
typedef struct hri_claims {
    /* The owners of its claims: one for each mode, and each again for those that do not wait. */
    struct hri_claims *keys[2 * HRI_MODES];
    size_t volatile_count;
    bool has_racing;     /* it has had a claim on bytes that kernels share on purpose */
    hri_handles scratch; /* the claims that the launch under way has ordered */
    atomic_bool has_unordered;

    hri_lock lock;          /* over the rest */
    hri_link unordered;     /* the claims that the next launch must order */
    hri_timeline *timeline; /* of the last launch; held, or NULL */
    uint64_t serial;
} hri_claims;

/* `claims` must be zero. At the end, all commands must have been dropped. */
void hri_claims_init(hri_claims *claims);
void hri_claims_destroy(hri_claims *claims);

/* The caller holds the command's buffers until it drops the command. */
hr_status hri_claims_add(hri_claims *claims, const hri_command *command);
void hri_claims_drop(hri_claims *claims, const hri_command *command);

/* Before a launch on a stream that is not capturing; and after it. One that fails is cancelled
 * first, as it may or may not have been queued. */
hr_status hri_claims_order(hri_claims *claims, hr_stream *stream, hri_timeline *timeline);
hr_status hri_claims_lead(hri_claims *claims, hr_stream *stream);
void hri_claims_note_launch(hri_claims *claims, hri_timeline *timeline);
void hri_claims_cancel(hri_claims *claims);

/* Settles the claims that conflict with `touch`, but for those of `own`, which may be NULL. Needs
 * the usage's lock. */
hr_status hri_claims_settle(hri_allocation *allocation, const hri_touch *touch,
                            const hri_claims *own);

/* Settles all, so that the allocation's uses tell of all pending work on it. */
hr_status hri_claims_settle_all(hri_allocation *allocation);

#endif
