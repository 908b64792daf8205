/* A keeper: a counted object that releases a user's owner once queued work is done with it. */
#ifndef HRI_CORE_LIFETIME_KEEPER_H
#define HRI_CORE_LIFETIME_KEEPER_H

#include "core/lifetime/retiree.h"
#include "core/lifetime/usage.h"

typedef struct hri_keeper {
    hri_object object;
    hri_usage usage;
    hri_retiree retiree;
    hr_owner owner;
} hri_keeper;

bool hri_is_keeper(const void *object);

/* A zeroed struct of `size` bytes that starts with a keeper; or NULL. */
void *hri_keeper_new(size_t size);

#endif
