/* Reference counts. */
#ifndef HRI_BASE_OBJECT_H
#define HRI_BASE_OBJECT_H

#include <stdatomic.h>

#include "base/status.h"

/* The first member of every counted struct, which is why the functions below take void*. */
typedef struct hri_object {
    atomic_size_t references;
    void (*destroy)(void *self);
    struct hri_object *next_postponed;
} hri_object;

static inline void hri_object_init(void *self, void (*destroy)(void *self)) {
    hri_object *object = self;
    atomic_init(&object->references, 1);
    object->destroy = destroy;
}

/* Returns `self`, which may be NULL. */
static inline void *hri_retain(void *self) {
    if (self) atomic_fetch_add_explicit(&((hri_object *)self)->references, 1, memory_order_relaxed);
    return self;
}

/* Accepts NULL. Destruction is postponed under a lock, and in a host function, which may not
 * call a driver. */
void hri_release(void *self);

bool hri_has_postponed(void);
void hri_destroy_postponed(void);

/* For a table that lists objects without holding them: fails if `self` is being destroyed. */
bool hri_try_retain(void *self);

/* Whether anyone but the caller holds a reference. */
static inline bool hri_is_shared(void *self) {
    return atomic_load_explicit(&((hri_object *)self)->references, memory_order_acquire) > 1;
}

#endif
