/* A pass takes the list of retirees, polls them, puts back those that must wait, and finishes the
 * rest. It holds no lock while it polls or finishes, so several passes may be under way. */
#include "core/lifetime/reaper.h"

#include <stdlib.h>

#include "base/service.h"
#include "base/wait.h"

#define SHORTEST_PAUSE HRI_MILLISECOND
#define LONGEST_PAUSE (32 * HRI_MILLISECOND)

/* A sync waits for another thread's pass until that is so old. A user's release may take long. */
#define PATIENCE (5 * HRI_MILLISECOND)

typedef void finisher(void *data);

static struct {
    hri_lock lock;
    pthread_cond_t pass_has_ended;
    hri_link waiting;
    unsigned passes;
    uint64_t last_start;
    atomic_size_t count; /* of retirees that are not finished */
    atomic_bool has_arrivals, is_idle;
} reaper = {.lock = HRI_LOCK(LEAF), .is_idle = true};

/* Drops the lock. */
static void begin_pass(hri_link *taken) {
    hri_assert_held(HRI_RANK_LEAF);
    hri_list_move(taken, &reaper.waiting);
    reaper.passes++;
    reaper.last_start = hri_now();
    hri_is_reaping = true;
    hri_drop(&reaper.lock);
}

static void put_back(hri_link *retirees, bool ends_pass) {
    hri_take(&reaper.lock);
    hri_list_move(retirees, &reaper.waiting);
    hri_list_move(&reaper.waiting, retirees);
    reaper.passes -= ends_pass;
    hri_is_reaping = !ends_pass;
    hri_drop(&reaper.lock);
    if (ends_pass) pthread_cond_broadcast(&reaper.pass_has_ended);
}

static void finish(hri_retiree *retiree) {
    // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): each retiree has one
    retiree->finish(retiree->data);
    reaper.count--;
}

/* Drops the lock. What `urgent` finishes does not wait for an idle device. Gives the time that
 * polling took. */
static uint64_t make_pass(bool may_block, finisher *urgent) {
    hri_link taken = {0}, waiting = {0}, ready[2] = {{0}, {0}};
    const uint64_t start = hri_now();
    begin_pass(&taken);
    for (hri_link *link; (link = hri_list_take(&taken));) {
        const hri_retiree *each = HRI_HOLDER(link, hri_retiree, link);
        const bool waits =
            (each->blocks && !may_block) || (each->usage && !hri_usage_poll(each->usage));
        hri_list_append(waits ? &waiting : &ready[each->blocks], link);
    }
    const uint64_t cost = hri_now() - start;
    put_back(&waiting, false);
    hri_list_move(&ready[false], &ready[true]);
    const hr_device *busy = NULL;
    for (hri_link *link; (link = hri_list_take(&ready[false]));) {
        hri_retiree *each = HRI_HOLDER(link, hri_retiree, link);
        /* Asked anew for each, as the one before may have taken milliseconds. */
        if (each->stalls && each->finish != urgent &&
            (each->stalls == busy || !hri_device_looks_idle(each->stalls))) {
            busy = each->stalls;
            hri_list_append(&waiting, link);
        } else {
            finish(each);
        }
    }
    put_back(&waiting, true);
    return cost;
}

/* Long work is polled less and less often, and a long list takes a tenth of a core. After an idle
 * time it first naps, as the sync that often follows a release does the job itself. */
static uint64_t turn(bool was_idle) {
    static uint64_t pause = SHORTEST_PAUSE;
    if (was_idle) return SHORTEST_PAUSE;
    const bool has_arrivals = atomic_exchange(&reaper.has_arrivals, false);
    hri_take(&reaper.lock);
    const uint64_t floor = 10 * make_pass(true, NULL);
    pause = has_arrivals ? SHORTEST_PAUSE : pause < LONGEST_PAUSE ? 2 * pause : LONGEST_PAUSE;
    if (has_arrivals || reaper.count) return pause > floor ? pause : floor;
    reaper.is_idle = true;
    return reaper.count && atomic_exchange(&reaper.is_idle, false) ? SHORTEST_PAUSE : HRI_NEVER;
}

static void stop(void);
static hri_service service = {"headrace-reaper", turn, stop, .lock = HRI_LOCK(LEAF)};

static void stop(void) {
    hri_service_stop(&service);
}

static void make_condition(void) {
    hri_cond_init(&reaper.pass_has_ended);
}

void hri_retire_later(hri_retiree *retiree) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_condition);
    hri_take(&reaper.lock);
    hri_list_append(&reaper.waiting, &retiree->link);
    reaper.count++;
    reaper.has_arrivals = true;
    hri_drop(&reaper.lock);
    /* If no thread can be started, syncs still collect, and the next arrival tries again. */
    (void)hri_service_start(&service);
    if (atomic_exchange(&reaper.is_idle, false)) hri_service_wake(&service);
}

void hri_retire(hri_retiree *retiree) {
    const bool is_done = !retiree->usage || hri_usage_poll(retiree->usage);
    if (is_done && !retiree->blocks)
        retiree->finish(retiree->data);
    else
        hri_retire_later(retiree);
}

static bool may_pass(void) {
    return reaper.count && !hri_is_reaping && !hri_holds_lock();
}

void hri_reaper_collect(void) {
    if (!may_pass()) return;
    hri_take(&reaper.lock);
    while (reaper.passes &&
           hri_cond_wait(&reaper.pass_has_ended, &reaper.lock, reaper.last_start + PATIENCE)) {
    }
    make_pass(false, NULL);
}

/* Takes the lock once no pass is under way, unless it fails. */
static hr_status outwait_passes(void) {
    hri_wait wait = hri_wait_begin(HR_FOREVER);
    hr_status status = HR_OK;
    hri_take(&reaper.lock);
    while (reaper.passes && status == HR_OK)
        status = hri_wait_on(&wait, &reaper.pass_has_ended, &reaper.lock);
    if (status != HR_OK) hri_drop(&reaper.lock);
    return status;
}

typedef HRI_VECTOR(hri_fence *) fence_list;

static hr_status note_fence(hri_fence *fence, void *fences) {
    HRI_TRY(HRI_PUSH((fence_list *)fences, fence));
    hri_retain(fence);
    return HR_OK;
}

hr_status hri_reaper_flush(finisher *wanted) {
    HRI_TRY(hri_check_process());
    if (!may_pass()) return HR_OK;
    hri_link taken = {0};
    fence_list fences = {0};
    HRI_TRY(outwait_passes());
    begin_pass(&taken);
    HRI_EACH(hri_retiree, each, &taken, link) {
        if (each->finish == wanted && each->usage)
            (void)hri_usage_visit(each->usage, NULL, note_fence, &fences);
    }
    put_back(&taken, true);
    bool is_interrupted = false;
    for (size_t i = 0; i < fences.count; i++) {
        is_interrupted =
            is_interrupted || hri_fence_sync(fences.items[i], HR_FOREVER) == HR_ERROR_INTERRUPTED;
        hri_release(fences.items[i]);
    }
    free((void *)fences.items);
    if (is_interrupted) return HR_ERROR_INTERRUPTED;
    HRI_TRY(outwait_passes());
    make_pass(true, wanted);
    return HR_OK;
}
