/* A GPU runs a very wide graph as slowly as a chain, so nodes are put in a few chains. That also
 * makes any set of nodes, with all before them, one position in each chain: a clock. Each stretch
 * of memory has the clocks of its writers and of its readers. */
#include "core/graph/infer.h"

#include <search.h>
#include <string.h>

/* A read of more stretches than this makes one of them, so that no command costs much. */
enum { CHAINS = HRI_WIDEST_INFERENCE, MOST_STRETCHES = 64 };

typedef struct chain_clock {
    uint32_t at[CHAINS]; /* from 1 */
} chain_clock;

typedef struct member {
    void *node;
    uint32_t depth;    /* of the longest path to it */
    chain_clock clock; /* of itself and all before it */
} member;

typedef struct stretch {
    uintptr_t begin, end;
    chain_clock writers, readers;
} stretch;

struct hri_inference {
    HRI_VECTOR(member) chains[CHAINS];
    void *stretches;   /* a tree, of which no two overlap */
    hri_handles found; /* stretches */
    hri_handles base;  /* what every node follows */
    bool is_stale;     /* a command is not in the stretches */

    unsigned leaf_chains; /* a bit for each chain whose last node nothing follows */
    void *leaves[CHAINS];

    int chain; /* for the command under way */
    member next;
    void *after[CHAINS];
};

hr_status hri_inference_create(hri_inference **inference) {
    *inference = HRI_NEW(hri_inference);
    return *inference ? HR_OK : HR_ERROR_OUT_OF_MEMORY;
}

void hri_inference_free(hri_inference *self) {
    tdestroy(self->stretches, free);
    for (int chain = 0; chain < CHAINS; chain++)
        free(self->chains[chain].items);
    free((void *)self->found.items);
    free((void *)self->base.items);
    free(self);
}

hri_handle_span hri_inference_leaves(const hri_inference *self) {
    if (!self->leaf_chains) return HRI_SPAN_OF(&self->base);
    return (hri_handle_span){self->leaves, (size_t)__builtin_popcount(self->leaf_chains)};
}

static hr_status start_over_if_passed(hri_inference *self, hri_handle_span frontier) {
    const hri_handle_span leaves = hri_inference_leaves(self);
    bool is_current = self->leaf_chains && !self->is_stale && leaves.count == frontier.count;
    for (size_t i = 0; is_current && i < leaves.count; i++)
        is_current =
            frontier.items[i] == leaves.items[i] || hri_span_has(frontier, leaves.items[i]);
    if (is_current) return HR_OK;
    tdestroy(self->stretches, free);
    self->stretches = NULL;
    for (int chain = 0; chain < CHAINS; chain++)
        self->chains[chain].count = 0;
    self->leaf_chains = 0;
    self->is_stale = false;
    return hri_handles_assign(&self->base, frontier);
}

static void merge(chain_clock *into, const chain_clock *other) {
    for (int chain = 0; chain < CHAINS; chain++)
        if (into->at[chain] < other->at[chain]) into->at[chain] = other->at[chain];
}

static int compare(const void *left, const void *right) {
    const stretch *a = left, *b = right;
    return a->end <= b->begin ? -1 : a->begin >= b->end;
}

static stretch *find_any(const hri_inference *self, uintptr_t begin, uintptr_t end) {
    stretch key;
    key.begin = begin;
    key.end = end;
    stretch *const *found = (stretch *const *)tfind(&key, &self->stretches, compare);
    return found ? *found : NULL;
}

/* Adds to `found`, in order. It recurses no deeper than the tree. */
static hr_status collect(hri_inference *self, uintptr_t begin, uintptr_t end) {
    stretch *middle = begin < end ? find_any(self, begin, end) : NULL;
    if (!middle) return HR_OK;
    HRI_TRY(collect(self, begin, middle->begin));
    HRI_TRY(HRI_PUSH(&self->found, middle));
    return collect(self, middle->end, end);
}

static const member *member_at(const hri_inference *self, int chain, size_t position) {
    return &self->chains[chain].items[position - 1];
}

/* Best is a chain whose last node is needed anyway, then a new one, then the shallowest. */
static int choose_chain(const hri_inference *self, const chain_clock *needed,
                        const chain_clock *past) {
    int best = 0;
    uint64_t lowest = UINT64_MAX;
    for (int chain = 0; chain < CHAINS; chain++) {
        const size_t count = self->chains[chain].count;
        const uint64_t cost = !count                       ? 2
                              : needed->at[chain] == count ? 0
                              : past->at[chain] == count
                                  ? 1
                                  : 2u + member_at(self, chain, count)->depth;
        if (cost < lowest) best = chain, lowest = cost;
    }
    return best;
}

/* Lists the nodes of `needed`, without those that another of them follows. */
static size_t list_direct(hri_inference *self, const chain_clock *needed) {
    chain_clock implied = {0};
    size_t count = 0;
    for (int chain = 0; chain < CHAINS; chain++) {
        if (!needed->at[chain]) continue;
        const member *earlier = member_at(self, chain, needed->at[chain]);
        chain_clock before = earlier->clock;
        merge(&self->next.clock, &before);
        before.at[chain]--;
        merge(&implied, &before);
        if (self->next.depth <= earlier->depth) self->next.depth = earlier->depth + 1;
    }
    for (int chain = 0; chain < CHAINS; chain++)
        if (needed->at[chain] > implied.at[chain])
            self->after[count++] = member_at(self, chain, needed->at[chain])->node;
    return count;
}

hr_status hri_infer(hri_inference *self, hri_handle_span frontier, const hri_command *command,
                    hri_handle_span *after) {
    chain_clock needed = {0};
    HRI_TRY(start_over_if_passed(self, frontier));
    for (size_t i = 0; i < command->operand_count; i++) {
        const hri_operand *operand = &command->operands[i];
        self->found.count = 0;
        HRI_TRY(collect(self, operand->begin, operand->end));
        for (size_t j = 0; j < self->found.count; j++) {
            const stretch *each = self->found.items[j];
            merge(&needed, &each->writers);
            if (operand->is_written) merge(&needed, &each->readers);
        }
    }
    self->next = (member){.depth = 1};
    list_direct(self, &needed);
    const int chain = self->chain = choose_chain(self, &needed, &self->next.clock);
    needed.at[chain] = (uint32_t)self->chains[chain].count;
    const size_t count = list_direct(self, &needed);
    self->next.clock.at[chain] = needed.at[chain] + 1;
    *after = count ? (hri_handle_span){self->after, count} : HRI_SPAN_OF(&self->base);
    return HRI_RESERVE(&self->chains[chain], self->chains[chain].count + 1);
}

static hr_status insert(hri_inference *self, const stretch *model) {
    if (model->begin == model->end) return HR_OK;
    stretch *added = HRI_NEW(stretch);
    if (added) *added = *model;
    if (added && tsearch(added, &self->stretches, compare)) return HR_OK;
    free(added);
    return HR_ERROR_OUT_OF_MEMORY;
}

/* Makes sure that no stretch lies on both sides of an address. */
static hr_status cut(hri_inference *self, uintptr_t address) {
    stretch *lower = find_any(self, address, address + 1);
    if (!lower || lower->begin == address) return HR_OK;
    stretch upper = *lower;
    upper.begin = lower->end = address;
    return insert(self, &upper);
}

/* Makes one stretch of those that were found, which lie within the operand. */
static void unite(hri_inference *self, const hri_operand *operand) {
    stretch *whole = self->found.items[0];
    for (; self->found.count > 1; self->found.count--) {
        stretch *part = self->found.items[self->found.count - 1];
        merge(&whole->writers, &part->writers);
        merge(&whole->readers, &part->readers);
        tdelete(part, &self->stretches, compare);
        free(part);
    }
    whole->begin = operand->begin;
    whole->end = operand->end;
}

static hr_status note_operand(hri_inference *self, const hri_operand *operand) {
    stretch gap = {.begin = operand->begin};
    (operand->is_written ? &gap.writers : &gap.readers)->at[self->chain] =
        self->next.clock.at[self->chain];
    HRI_TRY(cut(self, operand->begin));
    HRI_TRY(cut(self, operand->end));
    self->found.count = 0;
    HRI_TRY(collect(self, operand->begin, operand->end));
    if (self->found.count > (operand->is_written ? 1 : MOST_STRETCHES)) unite(self, operand);
    for (size_t i = 0; i < self->found.count; i++) {
        stretch *each = self->found.items[i];
        merge(&each->writers, &gap.writers);
        merge(&each->readers, &gap.readers);
        gap.end = each->begin;
        HRI_TRY(insert(self, &gap));
        gap.begin = each->end;
    }
    gap.end = operand->end;
    return insert(self, &gap);
}

void hri_inference_note(hri_inference *self, const hri_command *command, void *node) {
    self->next.node = node;
    self->chains[self->chain].items[self->chains[self->chain].count++] = self->next;
    size_t count = 0;
    for (int chain = 0; chain < CHAINS; chain++) {
        const size_t last = self->chains[chain].count;
        if (self->next.clock.at[chain] == last) self->leaf_chains &= ~(1u << chain);
        if (chain == self->chain) self->leaf_chains |= 1u << chain;
        if (self->leaf_chains >> chain & 1)
            self->leaves[count++] = member_at(self, chain, last)->node;
    }
    for (size_t i = 0; i < command->operand_count && !self->is_stale; i++)
        if (command->operands[i].begin < command->operands[i].end)
            self->is_stale = note_operand(self, &command->operands[i]) != HR_OK;
}
