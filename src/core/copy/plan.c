#include "core/copy/plan.h"

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { CACHE_LINE = 64, LONG_RUN = 1 << 20 };

static void join_axes(hri_copy_plan *plan) {
    int kept = 0;
    for (int i = 0; i < plan->rank; i++) {
        const hri_copy_axis inner = plan->axes[i];
        hri_copy_axis *outer = kept ? &plan->axes[kept - 1] : NULL;
        if (outer && outer->strides[0] == inner.strides[0] * inner.length &&
            outer->strides[1] == inner.strides[1] * inner.length)
            *outer =
                (hri_copy_axis){outer->length * inner.length, {inner.strides[0], inner.strides[1]}};
        else
            plan->axes[kept++] = inner;
    }
    const hri_copy_axis *last = kept ? &plan->axes[kept - 1] : NULL;
    if (last && last->strides[0] == (int64_t)plan->run && last->strides[1] == (int64_t)plan->run) {
        plan->run *= (size_t)last->length;
        kept--;
    }
    plan->rank = kept;
}

void hri_plan_copy(const hr_tensor *const tensors[2], int leader, hri_copy_plan *plan) {
    const int64_t item = hri_element_bits(tensors[0]) / 8;
    plan->run = plan->size = (size_t)item;
    plan->rank = 0;
    for (int side = 0; side < 2; side++)
        plan->data[side] = tensors[side]->data;
    for (int i = 0; i < tensors[0]->rank; i++) {
        const int64_t length = tensors[0]->shape[i];
        if (length == 1) continue;
        hri_copy_axis axis = {length,
                              {tensors[0]->strides[i] * item, tensors[1]->strides[i] * item}};
        const bool is_flipped = axis.strides[leader] < 0;
        for (int side = 0; side < 2 && is_flipped; side++) {
            plan->data[side] += (length - 1) * axis.strides[side];
            axis.strides[side] = -axis.strides[side];
        }
        /* A stride of zero counts as the largest, so that broadcasting is the outer loop. */
        const uint64_t key = (uint64_t)axis.strides[leader] - 1;
        int at = plan->rank++;
        for (; at > 0 && (uint64_t)plan->axes[at - 1].strides[leader] - 1 < key; at--)
            plan->axes[at] = plan->axes[at - 1];
        plan->axes[at] = axis;
        plan->size *= (size_t)length;
    }
    join_axes(plan);
}

bool hri_plan_is_dense(const hri_copy_plan *plan, int side) {
    int64_t expected = (int64_t)plan->run;
    for (int i = plan->rank - 1; i >= 0; i--) {
        if (plan->axes[i].strides[side] != expected) return false;
        expected *= plan->axes[i].length;
    }
    return true;
}

/* With a constant size, the compiler turns each memcpy into one move. */
static inline void copy_each(char *target, int64_t target_step, const char *source,
                             int64_t source_step, int64_t count, size_t size) {
    for (int64_t i = 0; i < count; i++)
        memcpy(target + i * target_step, source + i * source_step, size);
}

/* A plain store first reads its line of the target, which for a long run is a third of the traffic.
 * memcpy avoids that only for runs as large as the cache. */
static void copy_past_cache(char *target, const char *source, size_t size) {
#ifdef __SSE2__
    const size_t head = -(uintptr_t)target % CACHE_LINE;
    memcpy(target, source, head);
    for (target += head, source += head, size -= head; size >= CACHE_LINE; size -= CACHE_LINE)
        for (int i = 0; i < CACHE_LINE / 16; i++, target += 16, source += 16)
            _mm_stream_si128((__m128i *)target, _mm_loadu_si128((const __m128i *)source));
    _mm_sfence();
#endif
    memcpy(target, source, size);
}

static void copy_runs(char *const at[2], const int64_t steps[2], int64_t count, size_t size) {
    if (size >= LONG_RUN) {
        for (int64_t i = 0; i < count; i++)
            copy_past_cache(at[0] + i * steps[0], at[1] + i * steps[1], size);
        return;
    }
    switch (size) {
    case 1: copy_each(at[0], steps[0], at[1], steps[1], count, 1); break;
    case 2: copy_each(at[0], steps[0], at[1], steps[1], count, 2); break;
    case 4: copy_each(at[0], steps[0], at[1], steps[1], count, 4); break;
    case 8: copy_each(at[0], steps[0], at[1], steps[1], count, 8); break;
    default: copy_each(at[0], steps[0], at[1], steps[1], count, size);
    }
}

void hri_plan_run(const hri_copy_plan *plan, size_t offset, size_t size, char *const dense[2]) {
    const hri_copy_axis none = {1, {0, 0}},
                        *last = plan->rank ? &plan->axes[plan->rank - 1] : &none;
    /* Each turn copies a part of one run, or whole runs up to the end of the last axis. */
    for (size_t done = 0; done < size;) {
        const size_t within = (offset + done) % plan->run, left = size - done;
        int64_t index = (int64_t)((offset + done) / plan->run);
        int64_t count = last->length - index % last->length;
        char *at[2] = {plan->data[0] + within, plan->data[1] + within};
        for (int i = plan->rank - 1; i >= 0; i--) {
            for (int side = 0; side < 2; side++)
                at[side] += index % plan->axes[i].length * plan->axes[i].strides[side];
            index /= plan->axes[i].length;
        }
        size_t piece = plan->run;
        if (within || left < plan->run) {
            piece = plan->run - within < left ? plan->run - within : left;
            count = 1;
        } else if ((size_t)count > left / plan->run) {
            count = (int64_t)(left / plan->run);
        }
        int64_t steps[2];
        for (int side = 0; side < 2; side++) {
            steps[side] = dense[side] ? (int64_t)plan->run : last->strides[side];
            if (dense[side]) at[side] = dense[side] + done;
        }
        copy_runs(at, steps, count, piece);
        done += (size_t)count * piece;
    }
}
