#include "base/object.h"

#include "base/lock.h"
#include "base/process.h"

static _Atomic(hri_object *) postponed;

static void postpone(hri_object *object) {
    hri_object *head = atomic_load(&postponed);
    do {
        object->next_postponed = head;
    } while (!atomic_compare_exchange_weak(&postponed, &head, object));
}

HRI_HOT void hri_release(void *self) {
    hri_object *object = self;
    if (!object || atomic_fetch_sub_explicit(&object->references, 1, memory_order_acq_rel) != 1 ||
        atomic_load_explicit(&hri_is_forked, memory_order_relaxed))
        return;
    if (hri_is_in_host_function())
        postpone(object);
    else
        hri_destroy_unlocked(object);
}

bool hri_has_postponed(void) {
    return atomic_load(&postponed) != NULL;
}

void hri_destroy_postponed(void) {
    for (hri_object *next, *each = atomic_exchange(&postponed, NULL); each; each = next) {
        next = each->next_postponed;
        each->destroy(each);
    }
}

bool hri_try_retain(void *self) {
    atomic_size_t *references = &((hri_object *)self)->references;
    size_t count = atomic_load(references);
    while (count && !atomic_compare_exchange_weak(references, &count, count + 1)) {
    }
    return count != 0;
}
