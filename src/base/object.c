#include "base/object.h"

void hri_release(void *self) {
    hri_object *object = self;
    if (object && atomic_fetch_sub_explicit(&object->references, 1, memory_order_acq_rel) == 1)
        object->destroy(self);
}
