/* Launches of graphs. Towards other work a launch is one command, of which its record and wait
 * nodes order only a part. Within it the nodes of each body are checked against each other, a node
 * counting as all that its own bodies do. */
#include <string.h>

#include "core/graph/executable.h"
#include "core/kernel/module.h"
#include "core/race/access.h"
#include "core/race/tracks.h"

/* What is known of an entry within its body. */
typedef struct standing {
    size_t rank;    /* in an order in which the nodes can run, from 1; 0 until it has one */
    size_t covered; /* all ranks up to this one come before it, or are its own */
    size_t chain;   /* the first entry of a path that it is on */
    size_t next_edge, visit;
    bool is_continued; /* its chain goes on past it */
} standing;

typedef struct walk {
    const hri_outline *outline;
    hri_act *acts;
    standing *standings;
    size_t *stack, *by_rank;
    size_t visits, ranks;
    hri_access *trees[2];
} walk;

typedef struct node_search {
    hri_search search;
    walk *walk;
    size_t index;
} node_search;

static const size_t *edges_of(const walk *self, size_t index, size_t *count) {
    const hri_entry *entry = &self->outline->entries.items[index];
    *count = entry->edge_count;
    return *count ? self->outline->edges.items + entry->first_edge : NULL;
}

static void give_rank(walk *self, size_t index) {
    standing *here = &self->standings[index];
    size_t count;
    const size_t *edges = edges_of(self, index, &count), visit = here->visit = ++self->visits;
    here->rank = ++self->ranks;
    here->chain = self->by_rank[here->rank] = index;
    for (size_t i = 0; i < count; i++) {
        standing *earlier = &self->standings[edges[i]];
        earlier->visit = visit;
        if (earlier->covered > here->covered) here->covered = earlier->covered;
        if (here->chain != index || earlier->is_continued) continue;
        here->chain = earlier->chain;
        earlier->is_continued = true;
    }
    while (here->covered < here->rank &&
           self->standings[self->by_rank[here->covered + 1]].visit == visit)
        here->covered++;
}

static void rank_with_ancestors(walk *self, size_t index) {
    size_t depth = 0, count;
    if (!self->standings[index].rank) self->stack[depth++] = index;
    while (depth) {
        standing *top = &self->standings[self->stack[depth - 1]];
        const size_t *edges = edges_of(self, self->stack[depth - 1], &count);
        if (top->next_edge == count)
            give_rank(self, self->stack[--depth]);
        else if (!self->standings[edges[top->next_edge++]].rank)
            self->stack[depth++] = edges[top->next_edge - 1];
    }
}

static bool follows(walk *self, size_t index, const standing *earlier) {
    const size_t visit = ++self->visits;
    size_t depth = 0, count;
    for (self->stack[depth++] = index; depth;) {
        const standing *here = &self->standings[self->stack[--depth]];
        if (here->chain == earlier->chain || here->covered >= earlier->rank) return true;
        const size_t *edges = edges_of(self, self->stack[depth], &count);
        for (size_t i = 0; i < count; i++) {
            standing *next = &self->standings[edges[i]];
            if (next->rank < earlier->rank || next->visit == visit) continue;
            next->visit = visit;
            self->stack[depth++] = edges[i];
        }
    }
    return false;
}

static bool is_unordered(const hri_access *access, const hri_search *search) {
    const node_search *own = (const node_search *)search;
    walk *self = own->walk;
    return !follows(self, own->index, &self->standings[self->by_rank[access->tick]]) &&
           hri_is_unintended(access, search);
}

static hr_status check_operand(walk *self, size_t index, const hri_act *act,
                               const hri_operand *operand) {
    const hri_footprint footprint = hri_footprint_of(operand);
    const node_search wanted = {
        {&footprint, self->standings[index].covered, is_unordered, false}, self, index};
    return hri_check_trees(self->trees, &wanted.search, NULL, act, operand);
}

/* Along a chain, a later access stands for an earlier one of the same bytes. */
static hr_status note_operand(walk *self, size_t index, const hri_act *act,
                              const hri_operand *operand) {
    const hri_footprint footprint = hri_footprint_of(operand);
    const standing *here = &self->standings[index];
    hri_access *access = hri_access_note(&self->trees[operand->is_written], &footprint,
                                         &self->standings[here->chain], here->rank);
    if (!access) return HR_ERROR_OUT_OF_MEMORY;
    hri_describe_accessor(&access->accessor, NULL, act, operand);
    return HR_OK;
}

static hr_status each_operand(walk *self, size_t index,
                              hr_status (*visit)(walk *, size_t, const hri_act *,
                                                 const hri_operand *)) {
    for (size_t i = index; i < self->outline->entries.items[index].end; i++) {
        const hri_act *act = &self->acts[i];
        for (size_t j = 0; j < act->command->op.range_count; j++)
            if (act->command->operands[j].begin != act->command->operands[j].end)
                HRI_TRY(visit(self, index, act, &act->command->operands[j]));
    }
    return HR_OK;
}

/* The entries from `first` up to `end` are bodies of one node, or the outermost graph. */
static hr_status check_bodies(walk *self, size_t first, size_t end) {
    const hri_entry *entries = self->outline->entries.items;
    hr_status status = HR_OK;
    for (size_t at = first; at < end && status == HR_OK;) {
        self->ranks = 0;
        for (const size_t branch = entries[at].branch; at < end && entries[at].branch == branch;
             at = entries[at].end)
            rank_with_ancestors(self, at);
        for (size_t rank = 1; rank <= self->ranks && status == HR_OK; rank++) {
            status = each_operand(self, self->by_rank[rank], check_operand);
            if (status == HR_OK) status = each_operand(self, self->by_rank[rank], note_operand);
        }
        for (int i = 0; i < 2; i++)
            while (self->trees[i])
                hri_access_remove(self->trees[i]);
    }
    for (size_t at = first; at < end && status == HR_OK; at = entries[at].end)
        status = check_bodies(self, at + 1, entries[at].end);
    return status;
}

static bool holds(const walk *self, size_t index, int kind) {
    const hri_entry *entries = self->outline->entries.items;
    for (size_t i = index; i < entries[index].end; i++)
        if (entries[i].work->command.op.kind == kind) return true;
    return false;
}

/* Puts the outermost nodes in a line, with each record node as early as it can be. Its event then
 * covers the line up to there, which is all of its ancestors, and perhaps another's too. */
static void stage_acts(walk *self) {
    const hri_entry *entries = self->outline->entries.items;
    const size_t total = self->outline->entries.count;
    size_t lead = 0, count;
    for (size_t at = 0; at < total; at = entries[at].end) {
        if (!holds(self, at, HR_NODE_RECORD)) continue;
        rank_with_ancestors(self, at);
        lead++;
    }
    for (size_t at = 0; at < total; at = entries[at].end)
        rank_with_ancestors(self, at);
    for (size_t rank = 1; rank <= self->ranks; rank++) {
        const size_t at = self->by_rank[rank], *edges = edges_of(self, at, &count);
        bool is_behind_wait = holds(self, at, HR_NODE_WAIT);
        for (size_t i = 0; i < count; i++)
            is_behind_wait |= self->acts[edges[i]].is_behind_wait;
        for (size_t i = at; i < entries[at].end; i++) {
            self->acts[i].lead = lead;
            self->acts[i].is_behind_wait = is_behind_wait;
        }
        lead -= holds(self, at, HR_NODE_RECORD);
    }
    memset(self->standings, 0, total * sizeof *self->standings);
}

static hr_status check_nodes(const hri_outline *outline, hri_act *acts) {
    const size_t count = outline->entries.count;
    walk self = {outline, acts, .standings = hri_alloc(count, sizeof(standing)),
                 .stack = hri_alloc(2 * count + 1, sizeof(size_t))};
    hr_status status = HR_ERROR_OUT_OF_MEMORY;
    if (self.standings && self.stack) {
        self.by_rank = self.stack + count;
        stage_acts(&self);
        hri_tracks_lock();
        status = check_bodies(&self, 0, count);
        hri_tracks_leave();
    }
    free(self.standings);
    free(self.stack);
    return status;
}

/* Edges never change, so the new act has the stage of the old. */
static hri_act act_of(const hri_entry *entry, const hri_act *old) {
    static const hri_command nothing;
    return (hri_act){entry->is_disabled ? &nothing : &entry->work->command, entry->work->origin,
                     entry->node->number + 1, old->lead, old->is_behind_wait};
}

/* A spare track gathers the moments of the wait nodes' events. */
static void gather_wait(hri_track *waits, hr_event *event) {
    const hri_moment moment = hri_event_moment(event);
    hri_tracks_lock();
    hri_track_follow(waits, moment);
    hri_tracks_leave();
    hri_release(moment.before);
}

hr_status hri_race_admit_graph(hr_executable *executable, hr_stream *stream) {
    hri_graph_check *kept = &executable->check;
    const hri_outline *outline = &executable->outline;
    if (!kept->acts) kept->acts = hri_alloc(outline->entries.count, sizeof *kept->acts);
    if (!kept->acts) return HR_ERROR_OUT_OF_MEMORY;
    hri_track waits = {0};
    for (size_t i = 0; i < outline->entries.count; i++) {
        const hri_entry *entry = &outline->entries.items[i];
        const hri_act act = act_of(entry, &kept->acts[i]);
        if (entry->since > kept->sound_at || act.command != kept->acts[i].command)
            kept->is_sound = false;
        kept->acts[i] = act;
        const hri_command *command = &entry->work->command;
        if (command->function && !command->op.is_checked)
            hri_tell_gap(command->source, command->function,
                         " in a graph that was built while the check was off");
        if (entry->work->command.op.kind == HR_NODE_WAIT && entry->work->event)
            gather_wait(&waits, entry->work->event);
    }
    hr_status status = kept->is_sound ? HR_OK : check_nodes(outline, kept->acts);
    if (status == HR_OK) {
        kept->is_sound = true;
        kept->sound_at = executable->launches;
        status = hri_admit_acts(stream, kept->acts, outline->entries.count, waits.end,
                                &kept->last_launch);
    }
    hri_release(waits.end.before);
    return status;
}

hri_moment hri_race_moment_of_node(const hr_executable *executable, const hri_entry *record) {
    const size_t lead = executable->check.acts[record - executable->outline.entries.items].lead;
    hri_moment moment = executable->check.last_launch;
    /* A launch on a borrowed stream has no ticks. */
    if (moment.tick) moment.tick -= lead;
    /* Another node may have recorded the same event, further on. */
    const hri_moment other = hri_event_moment(record->work->event);
    if (other.track == moment.track && other.tick > moment.tick) moment.tick = other.tick;
    hri_release(other.before);
    return moment;
}
