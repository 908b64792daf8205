#include "base/object.h"

#include "base/process.h"

void hri_release(void *self) {
    hri_object *object = self;
    if (object && atomic_fetch_sub_explicit(&object->references, 1, memory_order_acq_rel) == 1 &&
        !atomic_load_explicit(&hri_is_forked, memory_order_relaxed))
        object->destroy(self);
}

bool hri_try_retain(void *self) {
    atomic_size_t *references = &((hri_object *)self)->references;
    size_t count = atomic_load(references);
    while (count && !atomic_compare_exchange_weak(references, &count, count + 1)) {
    }
    return count != 0;
}
