#include "core/lifetime/reaper.h"

#include <time.h>

#include "base/alloc.h"
#include "base/os.h"

#define SHORTEST_PAUSE HRI_MILLISECOND
#define LONGEST_PAUSE (32 * HRI_MILLISECOND)

typedef struct list {
    hri_retiree *first, *last;
} list;

static struct {
    pthread_mutex_t lock; /* for `arrivals` and the thread's state */
    pthread_cond_t wake;
    list arrivals;
    bool is_started, is_idle, is_stopping;
    pthread_t thread;

    pthread_mutex_t pass_lock; /* for `waiting`, and held while any of it is finished */
    list waiting;
    atomic_size_t count;

    pthread_mutex_t slow_lock; /* held while what blocks is finished; taken before `pass_lock` */
} reaper = {.lock = PTHREAD_MUTEX_INITIALIZER,
            .pass_lock = PTHREAD_MUTEX_INITIALIZER,
            .slow_lock = PTHREAD_MUTEX_INITIALIZER};

/* A user's release function may itself sync a stream. */
static _Thread_local bool is_in_pass;

static void append(list *to, hri_retiree *retiree) {
    retiree->next = NULL;
    *(to->first ? &to->last->next : &to->first) = retiree;
    to->last = retiree;
}

static void finish(hri_retiree *retiree) {
    retiree->finish(retiree->data);
    atomic_fetch_sub(&reaper.count, 1);
}

/* Finishes what is ready. What blocks goes to `slow`, or stays if that is NULL. */
static void make_pass(list *slow) {
    pthread_mutex_lock(&reaper.pass_lock);
    is_in_pass = true;
    pthread_mutex_lock(&reaper.lock);
    hri_retiree *const chains[] = {reaper.waiting.first, reaper.arrivals.first};
    reaper.waiting = reaper.arrivals = (list){0};
    pthread_mutex_unlock(&reaper.lock);
    for (size_t i = 0; i < HRI_COUNT(chains); i++) {
        for (hri_retiree *next, *each = chains[i]; each; each = next) {
            next = each->next;
            if ((each->blocks && !slow) || (each->usage && !hri_usage_poll(each->usage)))
                append(&reaper.waiting, each);
            else if (each->blocks)
                append(slow, each);
            else
                finish(each);
        }
    }
    is_in_pass = false;
    pthread_mutex_unlock(&reaper.pass_lock);
}

static void put_back(hri_retiree *retiree) {
    pthread_mutex_lock(&reaper.pass_lock);
    append(&reaper.waiting, retiree);
    pthread_mutex_unlock(&reaper.pass_lock);
}

/* Gives the time that polling took. */
static uint64_t finish_all_ready(void (*urgent)(void *data)) {
    list slow = {0};
    const hr_device *busy = NULL;
    pthread_mutex_lock(&reaper.slow_lock);
    const uint64_t start = hri_now();
    make_pass(&slow);
    const uint64_t cost = hri_now() - start;
    is_in_pass = true;
    for (hri_retiree *next, *each = slow.first; each; each = next) {
        next = each->next;
        /* Asked anew for each, as the one before may have taken milliseconds. */
        if (each->stalls && each->finish != urgent &&
            (each->stalls == busy || !hri_device_looks_idle(each->stalls))) {
            busy = each->stalls;
            put_back(each);
        } else {
            finish(each);
        }
    }
    is_in_pass = false;
    pthread_mutex_unlock(&reaper.slow_lock);
    return cost;
}

static void *serve(void *unused) {
    uint64_t pause = SHORTEST_PAUSE;
    pthread_mutex_lock(&reaper.lock);
    while (!reaper.is_stopping) {
        reaper.is_idle = atomic_load(&reaper.count) == 0;
        hri_cond_wait(&reaper.wake, &reaper.lock, reaper.is_idle ? HRI_NEVER : hri_deadline(pause));
        if (reaper.is_stopping) break;
        const bool has_arrivals = reaper.arrivals.first != NULL;
        pthread_mutex_unlock(&reaper.lock);

        const uint64_t cost = finish_all_ready(NULL);
        /* Long work is polled less and less often, and a long list takes a tenth of a core. */
        const uint64_t floor = 10 * cost;
        pause = has_arrivals ? SHORTEST_PAUSE : pause < LONGEST_PAUSE ? 2 * pause : LONGEST_PAUSE;
        if (pause < floor) pause = floor;
        pthread_mutex_lock(&reaper.lock);
    }
    pthread_mutex_unlock(&reaper.lock);
    return unused;
}

/* The driver shuts down after this, and must not be called meanwhile. If the thread is stuck behind
 * a kernel that never ends, the process leaves without it. */
static void stop(void) {
    if (atomic_load(&hri_is_forked)) return;
    pthread_mutex_lock(&reaper.lock);
    reaper.is_stopping = true;
    pthread_cond_signal(&reaper.wake);
    pthread_mutex_unlock(&reaper.lock);
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec++;
    pthread_timedjoin_np(reaper.thread, NULL, &limit);
}

/* If no thread can be started, syncs still collect, and the next arrival tries again. */
static void start(void) {
    hri_cond_init(&reaper.wake);
    reaper.is_started = hri_thread_start(&reaper.thread, "headrace-reaper", serve, NULL) == HR_OK;
    if (reaper.is_started) atexit(stop);
}

void hri_retire_later(hri_retiree *retiree) {
    pthread_mutex_lock(&reaper.lock);
    append(&reaper.arrivals, retiree);
    atomic_fetch_add(&reaper.count, 1);
    if (!reaper.is_started) start();
    if (reaper.is_idle) pthread_cond_signal(&reaper.wake);
    reaper.is_idle = false;
    pthread_mutex_unlock(&reaper.lock);
}

void hri_retire(hri_retiree *retiree) {
    const bool is_done = !retiree->usage || hri_usage_poll(retiree->usage);
    if (is_done && !retiree->blocks)
        retiree->finish(retiree->data);
    else
        hri_retire_later(retiree);
}

void hri_reaper_collect(void) {
    if (atomic_load_explicit(&reaper.count, memory_order_relaxed) && !is_in_pass) make_pass(NULL);
}

typedef HRI_VECTOR(hri_fence *) fence_list;

static hr_status note_fence(hri_fence *fence, void *fences) {
    HRI_TRY(HRI_PUSH((fence_list *)fences, fence));
    hri_retain(fence);
    return HR_OK;
}

hr_status hri_reaper_flush(void (*wanted)(void *data)) {
    HRI_TRY(hri_check_process());
    if (is_in_pass || !atomic_load(&reaper.count)) return HR_OK;
    fence_list fences = {0};
    make_pass(NULL);
    pthread_mutex_lock(&reaper.pass_lock);
    for (hri_retiree *each = reaper.waiting.first; each; each = each->next)
        if (each->finish == wanted && each->usage)
            (void)hri_usage_visit(each->usage, NULL, note_fence, &fences);
    pthread_mutex_unlock(&reaper.pass_lock);
    bool is_interrupted = false;
    for (size_t i = 0; i < fences.count; i++) {
        is_interrupted =
            is_interrupted || hri_fence_sync(fences.items[i], HR_FOREVER) == HR_ERROR_INTERRUPTED;
        hri_release(fences.items[i]);
    }
    free((void *)fences.items);
    if (is_interrupted) return HR_ERROR_INTERRUPTED;
    finish_all_ready(wanted);
    return HR_OK;
}
