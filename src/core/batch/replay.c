#include "core/batch/replay.h"

/* Building a graph costs as much as a few plain turns, so only a sequence that keeps coming gets
 * one, and it displaces none that is still in use. */
enum { FEWEST_STEPS = 4, SIGHTINGS_NEEDED = 3, IDLE_TURNS = 8 * HRI_MOST_REPLAYS };

static void drop(hri_replay *self, hr_device *device) {
    const hri_graph_slots *slots = device->backend.graph;
    if (self->executable) slots->destroy_executable(device->handle, self->executable);
    if (self->graph) slots->destroy(device->handle, self->graph);
    while (self->code.count)
        hri_release(self->code.items[--self->code.count]);
    free((void *)self->code.items);
    free((void *)self->nodes.items);
    hri_recording_free(&self->recording);
    *self = (hri_replay){0};
}

void hri_replays_free(hri_replays *self, hr_device *device) {
    for (size_t i = 0; i < HRI_MOST_REPLAYS; i++)
        drop(&self->kept[i], device);
}

/* A module that is held is not unloaded, so no other kernel gets the handle of one of its own. */
static hr_status copy_steps(hri_replay *self, const hri_recording *from) {
    HRI_TRY(HRI_RESERVE(&self->code, from->steps.count));
    for (size_t i = 0; i < from->steps.count; i++) {
        const hri_step *step = &from->steps.items[i];
        if (step->code && !hri_try_retain(step->code)) return HR_ERROR_STATE;
        self->code.items[self->code.count++] = step->code;
        HRI_TRY(hri_recording_add(&self->recording, &step->op, step->code, true));
    }
    hri_recording_close(&self->recording);
    return HR_OK;
}

static hr_status overlap(const hri_replay *self, hr_device *device) {
    const hri_step *steps = self->recording.steps.items;
    for (size_t first = 0, last = 0; first < self->nodes.count; first = ++last) {
        while (steps[last].op.kind == HR_NODE_KERNEL && last + 1 < self->nodes.count &&
               steps[last + 1].op.kind == HR_NODE_KERNEL &&
               steps[last + 1].op.kernel.is_programmatic)
            last++;
        if (last > first)
            HRI_TRY(HRI_CALL(device, graph->overlap, self->graph,
                             (hri_handle_span){&self->nodes.items[first], last - first},
                             &self->nodes.items[first + 1], true));
    }
    return HR_OK;
}

static hr_status build(hri_replay *self, hr_device *device, const hri_recording *from) {
    void *made = NULL, *culprit;
    HRI_TRY(copy_steps(self, from));
    HRI_TRY(HRI_RESERVE(&self->nodes, from->steps.count));
    HRI_TRY(HRI_CALL(device, graph->create, &made));
    self->graph = made;
    for (size_t i = 0; i < from->steps.count; i++, self->nodes.count++)
        HRI_TRY(HRI_CALL(device, graph->add, self->graph,
                         (hri_handle_span){i ? &self->nodes.items[i - 1] : NULL, i > 0},
                         &self->recording.steps.items[i].op, &self->nodes.items[i], NULL));
    if (device->backend.graph->overlap) HRI_TRY(overlap(self, device));
    HRI_TRY(HRI_CALL(device, graph->instantiate, self->graph, 0, &made, &culprit));
    self->executable = made;
    return HR_OK;
}

static hr_status update(hri_replay *self, hr_device *device, const hri_recording *from) {
    for (size_t i = 0; i < from->steps.count; i++)
        if (hri_recording_take_step(&self->recording, from, i))
            HRI_TRY(HRI_CALL(device, graph->update_node, self->executable,
                             (hri_node_place){self->nodes.items[i], i},
                             &self->recording.steps.items[i].op));
    return HR_OK;
}

static bool keeps_coming(hri_replays *self, uint64_t hash) {
    const size_t at = (hash >> 32) % HRI_SIGHTINGS;
    if (self->sightings[at].hash != hash) self->sightings[at].count = 0;
    self->sightings[at].hash = hash;
    if (++self->sightings[at].count < SIGHTINGS_NEEDED) return false;
    self->sightings[at].count = 0;
    return true;
}

void *hri_replays_prepare(hri_replays *self, hr_device *device, const hri_recording *recording) {
    if (recording->steps.count < FEWEST_STEPS || !device->backend.traits.gains_by_graphs)
        return NULL;
    hri_replay *found = NULL, *oldest = self->kept;
    self->clock++;
    for (hri_replay *each = self->kept; each < self->kept + HRI_MOST_REPLAYS && !found; each++) {
        if (each->last_used < oldest->last_used) oldest = each;
        if (each->executable && hri_recordings_match(&each->recording, recording)) found = each;
    }
    if (!found && (!keeps_coming(self, recording->hash) ||
                   (oldest->executable && self->clock - oldest->last_used < IDLE_TURNS)))
        return NULL;
    hri_replay *chosen = found ? found : oldest;
    if (!found) drop(chosen, device);
    chosen->last_used = self->clock;
    if ((found ? update : build)(chosen, device, recording) != HR_OK) drop(chosen, device);
    return chosen->executable;
}
