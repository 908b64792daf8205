/* Launching an executable. */
#include "base/text.h"
#include "core/completion/host.h"
#include "core/graph/executable.h"
#include "core/kernel/module.h"

static _Atomic uint64_t launchable_changes = 1;

void hri_note_change(hr_executable *self) {
    self->label = NULL;
    hri_assert_held(HRI_RANK_GRAPHS);
    if (self->flags & HR_EXECUTABLE_DEVICE_LAUNCH) self->changed_at = ++launchable_changes;
}

/* Adds the graphs that an executable's kernels are given, each once. */
static hr_status list_launched(const hr_executable *launcher, hri_handles *found) {
    for (size_t i = 0; i < launcher->outline.entries.count; i++) {
        const hri_handles *launched = &launcher->outline.entries.items[i].work->launched;
        for (size_t j = 0; j < launched->count; j++)
            if (!hri_span_has(HRI_SPAN_OF(found), launched->items[j]))
                HRI_TRY(HRI_PUSH(found, launched->items[j]));
    }
    return HR_OK;
}

static hr_status adopt_all(hr_executable *self, const hri_outline *outline, hri_handles *adopted) {
    HRI_TRY(HRI_RESERVE(adopted, adopted->count + outline->entries.count));
    for (size_t i = 0; i < outline->entries.count; i++) {
        HRI_TRY(hri_executable_adopt(self, outline->entries.items[i].work));
        adopted->items[adopted->count++] = hri_retain(outline->entries.items[i].work);
    }
    return HR_OK;
}

static hr_status follow_all(hr_executable *self, hr_stream *stream, hri_handles *found,
                            hri_handles *adopted) {
    const uint64_t followed_to = self->followed_to;
    HRI_TRY(list_launched(self, found));
    for (size_t i = 0; i < found->count; i++) {
        hr_executable *other = found->items[i];
        HRI_TRY(list_launched(other, found));
        HRI_TRY(HRI_LOCKED(&self->lock, adopt_all(self, &other->outline, adopted)));
        if (other->changed_at > followed_to) HRI_TRY(hr_executable_upload(other, stream));
    }
    return HR_OK;
}

/* Adopts the work of the graphs that the kernels are given, and uploads those that have changed, as
 * a kernel launches what was last uploaded. */
static hr_status catch_up_with_launched(hr_executable *self, hr_stream *stream) {
    hri_handles found = {0}, adopted = {0};
    const hr_status status = follow_all(self, stream, &found, &adopted);
    hri_take(&self->lock);
    hri_executable_disown(self, status == HR_OK ? &self->followed : &adopted);
    if (status == HR_OK) {
        self->followed = adopted;
        self->followed_to = launchable_changes;
    }
    hri_drop(&self->lock);
    free((void *)found.items);
    return status;
}

static hr_status check_stream(const hr_executable *self, hr_stream *stream) {
    uint64_t capture = 0;
    if (HRI_UNLIKELY(stream->device != self->device))
        return hri_fail(HR_ERROR_INVALID, "a graph of %s cannot run on a stream of %s",
                        self->device->label, stream->device->label);
    HRI_TRY(hri_stream_capture(stream, &capture));
    if (HRI_LIKELY(!capture)) return HR_OK;
    return hri_fail(HR_ERROR_STATE, "a graph cannot be launched or uploaded during a capture; "
                                    "embed its definition as a child");
}

static HRI_APART hr_status check_effects(const hr_executable *self) {
    for (size_t i = 0; i < self->effects.count; i++) {
        const hri_memory_effect *effect = &self->effects.items[i];
        const bool frees = effect->entry->work->command.op.kind == HR_NODE_FREE;
        if (effect->allocation->is_absent ? frees
                                          : !frees && !(self->flags & HR_EXECUTABLE_AUTO_FREE))
            return hri_fail(HR_ERROR_STATE, "the memory of %s %s",
                            hri_name_entry(effect->entry).text,
                            frees ? "is not allocated; launch the graph that allocates it first"
                                  : "is still allocated from the last launch; free it, or "
                                    "instantiate with auto_free_on_launch");
    }
    return HR_OK;
}

/* Only the first entries are looked at, so that a launch after a change stays cheap. */
static HRI_APART hr_status make_label(hr_executable *self) {
    enum { MOST_SEEN = 64, LONGEST = 80 };
    const size_t count = self->outline.entries.count;
    hri_text text = {0};
    size_t i = 0;
    for (; i < count && i < MOST_SEEN && text.size < LONGEST; i++) {
        const hr_kernel *kernel = self->outline.entries.items[i].work->command.source;
        if (!kernel) continue;
        const size_t before = text.size;
        hri_text_format(&text, " `%s`", kernel->name);
        if (text.status == HR_OK && strstr(text.data, text.data + before) < text.data + before)
            text.data[text.size = before] = '\0';
    }
    hri_text whole = {.status = text.status};
    hri_text_format(&whole, "a graph%s%s%s", text.size ? " with" : "", hri_text_string(&text),
                    text.size && i < count ? " and more" : "");
    const hr_status status =
        whole.status == HR_OK ? hri_label_of(whole.data, &self->label) : whole.status;
    if (status == HR_OK) self->label->may_assert = true;
    hri_text_free(&whole);
    hri_text_free(&text);
    return status;
}

static hr_status submit(hr_executable *self, hr_stream *stream, int kind) {
    if (HRI_UNLIKELY(!self->label) && self->device->backend.traits.faults_stick)
        HRI_TRY(make_label(self));
    const hri_kept kept = {self, &self->usage};
    hri_command command = {.op = {kind, .executable = self->native},
                           .kept = &kept,
                           .kept_count = 1,
                           .label = self->label};
    return hri_submit(stream, &command);
}

static hr_status submit_launch(hr_executable *self, hr_stream *stream, hri_timeline *timeline) {
    hr_status status = HR_OK;
    size_t expected = 0;
    for (; expected < self->host_calls.count && status == HR_OK; expected += status == HR_OK)
        status = hri_host_call_expect(self->host_calls.items[expected]->work->command.op.host.data,
                                      stream, timeline);
    if (status == HR_OK) status = submit(self, stream, HRI_GRAPH_LAUNCH);
    while (status != HR_OK && expected)
        hri_host_call_retract(self->host_calls.items[--expected]->work->command.op.host.data);
    return status;
}

static HRI_APART hr_status follow_last_launch(hr_executable *self, hr_stream *stream,
                                              hri_timeline *timeline) {
    hri_fence *last = NULL;
    if (self->claims.timeline)
        HRI_TRY(hri_timeline_fence(self->claims.timeline, self->claims.serial, &last));
    const hr_status status = hri_follow_fence(stream, timeline, last);
    hri_release(last);
    self->is_new_to_device = status != HR_OK;
    return status;
}

static hr_status launch(hr_executable *self, hr_stream *stream) {
    if (HRI_UNLIKELY(self->effects.count)) HRI_TRY(check_effects(self));
    const bool is_checked = hri_checks();
    hri_timeline *timeline;
    HRI_TRY(hri_stream_timeline(stream, &timeline));
    if (is_checked) HRI_TRY(hri_race_admit_graph(self, stream));
    if (HRI_UNLIKELY(self->is_new_to_device)) HRI_TRY(follow_last_launch(self, stream, timeline));
    HRI_TRY(hri_claims_order(&self->claims, stream, timeline));
    for (size_t i = 0; i < self->records.count; i++)
        hri_event_expect_record(self->records.items[i]->work->event);
    hr_status status = submit_launch(self, stream, timeline);
    if (HRI_UNLIKELY(self->claims.scratch.count) && status == HR_OK)
        status = hri_claims_lead(&self->claims, stream);
    if (status != HR_OK) hri_claims_cancel(&self->claims);
    hri_claims_note_launch(&self->claims, timeline);
    self->launches++;
    HRI_TRY(status);
    for (size_t i = 0; i < self->effects.count; i++)
        self->effects.items[i].allocation->is_absent =
            self->effects.items[i].entry->work->command.op.kind == HR_NODE_FREE;
    for (size_t i = 0; i < self->records.count; i++) {
        const hri_entry *entry = self->records.items[i];
        HRI_TRY(hri_event_note_record(entry->work->event, stream,
                                      is_checked ? hri_race_moment_of_node(self, entry)
                                                 : (hri_moment){0}));
    }
    return HR_OK;
}

static hr_status shake_hands(const hr_executable *self, hr_stream *stream, void *const *currents,
                             hr_status (*half)(hr_stream *stream, hr_stream *producer)) {
    hr_stream room;
    for (size_t i = 0; i < self->producers.count; i++)
        HRI_TRY(half(stream, hri_stream_of(self->device, self->producers.items[i].native, &room)));
    for (unsigned library = 1; currents && library < HR_MAX_LIBRARIES; library++)
        if (self->libraries >> library & 1)
            HRI_TRY(half(stream, hri_stream_of(self->device, currents[library], &room)));
    return HR_OK;
}

static hr_status launch_beside_producers(hr_executable *self, hr_stream *stream,
                                         void *const *currents) {
    if (HRI_LIKELY(!self->producers.count && !currents)) return launch(self, stream);
    HRI_TRY(shake_hands(self, stream, currents, hri_stream_follow));
    HRI_TRY(launch(self, stream));
    return shake_hands(self, stream, currents, hri_stream_lead);
}

HRI_HOT hr_status hr_executable_launch_with(hr_executable *executable, hr_stream *stream,
                                            void *const *currents) {
    HRI_REQUIRE(executable);
    HRI_REQUIRE(stream);
    HRI_TRY(check_stream(executable, stream));
    if (stream->timeline) HRI_TRY(hri_timeline_pace(stream->timeline));
    if (HRI_UNLIKELY(executable->followed_to < launchable_changes))
        HRI_TRY(HRI_GRAPH_LOCKED(catch_up_with_launched(executable, stream)));
    return HRI_LOCKED(&executable->lock, launch_beside_producers(executable, stream, currents));
}

HRI_HOT hr_status hr_executable_launch(hr_executable *executable, hr_stream *stream) {
    return hr_executable_launch_with(executable, stream, NULL);
}

hr_status hr_executable_upload(hr_executable *executable, hr_stream *stream) {
    HRI_REQUIRE(executable);
    HRI_REQUIRE(stream);
    HRI_TRY(check_stream(executable, stream));
    return HRI_LOCKED(&executable->lock, submit(executable, stream, HRI_GRAPH_UPLOAD));
}
