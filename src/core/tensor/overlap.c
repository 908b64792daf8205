/* Whether two strided arrays share a byte.
 *
 * Counting a's bytes up from its lowest, and b's down from its highest, they do if
 * sum(step[i] * x[i]) = b.end - 1 - a.begin has a solution with 0 <= x[i] <= most[i], over the axes
 * of both and the bytes of an element. The search takes the largest steps first, which for real
 * layouts leaves one or two choices at each level. */
#include "core/tensor/tensor.h"

enum { MOST_TERMS = 2 * (HR_MAX_RANK + 1), MOST_TRIES = 100000 };

typedef struct term {
    uint64_t step, most;
    uint64_t reach, divisor; /* of the terms from this one on: their largest sum, and their gcd */
} term;

typedef struct equation {
    term terms[MOST_TERMS + 1];
    int count, tries;
} equation;

static void add_term(equation *self, uint64_t step, uint64_t most) {
    if (!step || !most) return;
    int at = 0;
    while (at < self->count && self->terms[at].step > step)
        at++;
    if (at < self->count && self->terms[at].step == step) {
        self->terms[at].most += most;
        return;
    }
    for (int i = self->count++; i > at; i--)
        self->terms[i] = self->terms[i - 1];
    self->terms[at] = (term){.step = step, .most = most};
}

/* A NULL tensor, and one that is packed below the byte, stands for its whole range. */
static void add_array(equation *self, const hr_tensor *tensor, const hr_extent *extent) {
    const uint64_t bits = tensor ? (uint64_t)hri_element_bits(tensor) : 1;
    if (bits % 8) {
        add_term(self, 1, extent->end - extent->begin - 1);
        return;
    }
    add_term(self, 1, bits / 8 - 1);
    for (int axis = 0; axis < tensor->rank; axis++) {
        const int64_t stride = tensor->strides[axis];
        add_term(self, (stride < 0 ? -(uint64_t)stride : (uint64_t)stride) * (bits / 8),
                 (uint64_t)tensor->shape[axis] - 1);
    }
}

static uint64_t gcd(uint64_t a, uint64_t b) {
    while (b) {
        const uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static bool solves(equation *self, int level, uint64_t sum) {
    const term *here = &self->terms[level];
    if (sum > here->reach) return false;
    if (level == self->count) return true;
    if (sum % here->divisor) return false;
    const uint64_t below = here[1].reach;
    const uint64_t first = sum > below ? (sum - below - 1) / here->step + 1 : 0;
    for (uint64_t x = first; x <= here->most && x <= sum / here->step; x++)
        if (++self->tries > MOST_TRIES || solves(self, level + 1, sum - x * here->step))
            return true;
    return false;
}

bool hri_tensors_overlap(const hr_tensor *a, const hr_extent *a_extent, const hr_tensor *b,
                         const hr_extent *b_extent) {
    if (a_extent->begin == a_extent->end || b_extent->begin == b_extent->end ||
        a_extent->end <= b_extent->begin || b_extent->end <= a_extent->begin)
        return false;
    equation self;
    self.count = self.tries = 0;
    add_array(&self, a, a_extent);
    add_array(&self, b, b_extent);
    self.terms[self.count] = (term){0};
    for (term *each = self.terms + self.count; each-- > self.terms;) {
        each->reach = each[1].reach + each->step * each->most;
        each->divisor = gcd(each->step, each[1].divisor);
    }
    return solves(&self, 0, b_extent->end - 1 - a_extent->begin);
}

hr_status hr_tensor_overlaps(const hr_tensor *a, const hr_tensor *b, bool *overlaps) {
    HRI_REQUIRE(overlaps);
    hr_extent a_extent, b_extent;
    HRI_TRY(hr_tensor_measure(a, &a_extent));
    HRI_TRY(hr_tensor_measure(b, &b_extent));
    *overlaps = hri_tensors_overlap(a, &a_extent, b, &b_extent);
    return HR_OK;
}
