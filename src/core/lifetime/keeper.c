#include "core/lifetime/keeper.h"
#include "core/lifetime/reaper.h"
#include <stdlib.h>

static void finish(void *data) {
    hri_keeper *self = data;
    if (self->owner.release) self->owner.release(self->owner.data);
    hri_usage_destroy(&self->usage);
    free(self);
}

static void retire(void *self) {
    hri_retire(&((hri_keeper *)self)->retiree);
}

bool hri_is_keeper(const void *object) {
    return ((const hri_object *)object)->destroy == retire;
}

void *hri_keeper_new(size_t size) {
    hri_keeper *self = hri_alloc(1, size);
    if (!self) return NULL;
    hri_object_init(self, retire);
    hri_usage_init(&self->usage);
    self->retiree = (hri_retiree){&self->usage, finish, self, .blocks = false};
    return self;
}
