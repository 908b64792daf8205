/* What has been done to memory, and checking each command against that.
 *
 * An access is kept only if it came with a buffer, and only for as long as that lives: any other
 * memory may be freed and used again unseen. */
#include "base/alloc.h"
#include "core/buffer/buffer.h"
#include "core/race/access.h"
#include "core/race/tracks.h"

enum { MOST_ACCESSES = 1 << 16 };

/* Of an allocation. */
typedef struct hri_history {
    hri_object object;
    hri_link accesses;
    HRI_VECTOR(hri_moment) last_uses; /* one for each track */
} history;

static hri_link by_age;
static size_t access_count;
static hri_access *shared; /* the bytes on which races are allowed; these never age */

static void drop(hri_access *access) {
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): it is never a list's head
    access_count -= access->by_age.next != NULL;
    hri_list_remove(&access->by_age);
    hri_list_remove(&access->by_owner);
    hri_access_remove(access);
}

static void forget(void *self) {
    history *past = self;
    hri_tracks_lock();
    for (hri_link *each; (each = hri_list_first(&past->accesses));)
        drop(HRI_HOLDER(each, hri_access, by_owner));
    hri_tracks_leave();
    for (size_t i = 0; i < past->last_uses.count; i++)
        hri_release(past->last_uses.items[i].before);
    free(past->last_uses.items);
    free(past);
}

static history *history_of(hri_allocation *allocation) {
    if (allocation->history) return allocation->history;
    allocation->history = HRI_NEW(history);
    if (allocation->history) hri_object_init(allocation->history, forget);
    return allocation->history;
}

static hri_access *note_access(hri_access **tree, const hri_operand *operand, history *past,
                               uint64_t tick) {
    const hri_footprint footprint = hri_footprint_of(operand);
    hri_access *access = hri_access_note(tree, &footprint, past, tick);
    if (access && !access->by_owner.next) hri_list_append(&past->accesses, &access->by_owner);
    return access;
}

hr_status hri_race_allow(hr_buffer *buffer) {
    const uintptr_t begin = (uintptr_t)buffer->address;
    const hri_operand bytes = {.begin = begin, .end = begin + buffer->size};
    hri_tracks_lock();
    history *past = history_of(buffer->allocation);
    const bool is_noted = past && note_access(&shared, &bytes, past, 1);
    hri_tracks_leave();
    return is_noted ? HR_OK : HR_ERROR_OUT_OF_MEMORY;
}

bool hri_is_unintended(const hri_access *earlier, const hri_search *search) {
    return hri_meet_outside(shared, &earlier->footprint, search->footprint);
}

static bool touches(const hri_act *act, const hri_operand *operand) {
    return operand->begin != operand->end && operand->ordering != HRI_ORDER_UNSEEN &&
           operand->parameter != HRI_HIDDEN && act->command->op.kind != HRI_PREFETCH;
}

static hr_status check(const hri_track *other, uint64_t tick, const hr_stream *stream,
                       const hri_act *act) {
    for (size_t i = 0; i < act->command->operand_count; i++) {
        const hri_operand *operand = &act->command->operands[i];
        if (!touches(act, operand)) continue;
        const hri_footprint footprint = hri_footprint_of(operand);
        HRI_TRY(hri_check_trees(other->trees,
                                &(hri_search){&footprint, tick, hri_is_unintended, false},
                                stream->native, act, operand));
    }
    return HR_OK;
}

static void move_to(hri_moment *moment, hri_moment now) {
    if (moment->before != now.before) {
        hri_retain(now.before);
        hri_release(moment->before);
    }
    *moment = now;
}

static hr_status note_use(history *past, hri_moment now) {
    size_t at = 0;
    while (at < past->last_uses.count && past->last_uses.items[at].track != now.track)
        at++;
    if (at == past->last_uses.count) HRI_TRY(HRI_PUSH(&past->last_uses, (hri_moment){0}));
    move_to(&past->last_uses.items[at], now);
    return HR_OK;
}

static hr_status note(hri_track *track, const hr_stream *stream, const hri_act *act) {
    for (size_t i = 0; i < act->command->operand_count; i++) {
        const hri_operand *operand = &act->command->operands[i];
        if (!operand->buffer) continue;
        history *past = history_of(operand->buffer->allocation);
        if (!past) return HR_ERROR_OUT_OF_MEMORY;
        HRI_TRY(note_use(past, track->end));
        if (!touches(act, operand)) continue;
        const uint64_t tick = track->end.tick - act->lead;
        hri_access *access = note_access(&track->trees[operand->is_written], operand, past, tick);
        if (!access) return HR_ERROR_OUT_OF_MEMORY;
        if (access->tick == tick)
            hri_describe_accessor(&access->accessor, stream->native, act, operand);
        access_count += !access->by_age.next;
        hri_list_remove(&access->by_age);
        hri_list_append(&by_age, &access->by_age);
        if (access_count > MOST_ACCESSES) drop(HRI_HOLDER(by_age.next, hri_access, by_age));
    }
    return HR_OK;
}

static bool has_foreign_producer(const hr_tensor *tensor) {
    return tensor && tensor->producer_stream &&
           !(tensor->buffer && tensor->buffer->allocation->resource);
}

typedef struct own_search {
    hri_search search;
    const history *past;
} own_search;

static bool is_own(const hri_access *access, const hri_search *search) {
    return access->owner == ((const own_search *)search)->past && hri_is_unintended(access, search);
}

static bool is_ordered_behind(const hri_track *other, uint64_t tick, const hri_command *command) {
    for (size_t i = 0; i < command->operand_count; i++) {
        const hri_operand *operand = &command->operands[i];
        if (!operand->buffer || operand->ordering >= HRI_ORDER_BY_USER) continue;
        const hri_footprint footprint = hri_footprint_of(operand);
        const own_search wanted = {{&footprint, tick, is_own, true},
                                   operand->buffer->allocation->history};
        if (hri_access_find(other->trees[true], &wanted.search) ||
            (operand->is_written && hri_access_find(other->trees[false], &wanted.search)))
            return true;
    }
    return false;
}

/* Makes the waits that the library makes for these acts, or would if the work were not done. */
static void follow_rivals(hri_track *track, const hri_act *acts, size_t count) {
    for (uint32_t index = 1; index < hri_tracks.count; index++) {
        const hri_track *other = &hri_tracks.items[index];
        for (size_t i = 0; i < count; i++) {
            const uint64_t tick = hri_ordered_tick(track->end, index);
            if (tick >= other->end.tick) break;
            if (is_ordered_behind(other, tick, acts[i].command))
                hri_track_follow(track, other->end);
        }
    }
}

/* `waits` are what all acts follow besides the track, and what those behind a wait follow too. */
static hr_status check_all(const hri_track *track, const hr_stream *stream, const hri_act *acts,
                           size_t count, const hri_moment waits[2]) {
    for (uint32_t index = 1; index < hri_tracks.count; index++) {
        const hri_track *other = &hri_tracks.items[index];
        uint64_t ticks[2], tick = hri_ordered_tick(track->end, index);
        if (tick >= other->end.tick) continue;
        for (int i = 0; i < 2; i++) {
            const uint64_t waited = hri_ordered_tick(waits[i], index);
            ticks[i] = tick = waited > tick ? waited : tick;
        }
        for (size_t i = 0; i < count && ticks[0] < other->end.tick; i++)
            HRI_TRY(check(other, ticks[acts[i].is_behind_wait], stream, &acts[i]));
    }
    return HR_OK;
}

static hr_status note_all(hri_track *track, const hr_stream *stream, const hri_act *acts,
                          size_t count, bool is_kept) {
    if (track == HRI_OUTSIDE) {
        hri_tracks_reach(track->end);
        return HR_OK;
    }
    size_t lead = 0;
    for (size_t i = 0; i < count; i++)
        if (acts[i].lead > lead) lead = acts[i].lead;
    track->end.tick = atomic_fetch_add(&hri_tracks.tick, lead + 1) + lead + 1;
    hr_status status = HR_OK;
    for (size_t i = 0; i < count && is_kept && status == HR_OK; i++)
        status = note(track, stream, &acts[i]);
    if (!is_kept || status != HR_OK) hri_tracks_reach(track->end);
    return status;
}

hr_status hri_race_admit(hr_stream *stream, const hri_command *command) {
    const hri_act act = {command, .origin = hri_race_origin()};
    bool shakes_hands = false;
    for (size_t i = 0; i < command->operand_count; i++) {
        const hr_tensor *tensor = command->operands[i].tensor;
        shakes_hands |= has_foreign_producer(tensor) && !(tensor->flags & HR_TENSOR_ORDERED);
    }
    hri_track *track = hri_tracks_enter(stream);
    if (shakes_hands) hri_track_follow_outside(track);
    follow_rivals(track, &act, 1);
    hr_status status = check_all(track, stream, &act, 1, (hri_moment[2]){0});
    if (status == HR_OK) status = note_all(track, stream, &act, 1, !shakes_hands);
    hri_tracks_leave();
    return status;
}

hr_status hri_admit_acts(hr_stream *stream, const hri_act *acts, size_t count, hri_moment awaited,
                         hri_moment *last) {
    hri_track *track = hri_tracks_enter(stream);
    follow_rivals(track, acts, count);
    hr_status status = check_all(track, stream, acts, count, (hri_moment[]){*last, awaited});
    if (status == HR_OK) {
        hri_track_follow(track, *last);
        hri_track_follow(track, awaited);
        status = note_all(track, stream, acts, count, true);
    }
    if (status == HR_OK) move_to(last, track->end);
    hri_tracks_leave();
    return status;
}

void hri_race_hand_over(hr_buffer *buffer, hr_stream *stream) {
    hri_track *track = hri_tracks_enter(stream);
    const history *past = buffer->allocation->history;
    for (size_t i = 0; past && i < past->last_uses.count; i++)
        hri_track_follow(track->is_public ? HRI_OUTSIDE : track, past->last_uses.items[i]);
    hri_tracks_leave();
}

void hri_race_borrow(const hr_tensor *tensor, hr_stream *stream) {
    if (!has_foreign_producer(tensor)) return;
    hri_track_follow_outside(hri_tracks_enter(stream));
    hri_tracks_leave();
}

void hri_race_give_back(const hr_tensor *tensor, hr_stream *stream, hr_stream *producer) {
    if (hri_is_forked) return;
    const bool is_foreign = has_foreign_producer(tensor);
    if (stream && is_foreign) hri_race_give_up(stream);
    if (tensor->buffer) hri_race_hand_over(tensor->buffer, is_foreign ? NULL : producer);
}
