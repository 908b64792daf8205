#include "core/completion/watcher.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

#include "base/os.h"
#include "base/process.h"

#define SPIN_TIME (50 * HRI_MICROSECOND)
#define SHORTEST_NAP (20 * HRI_MICROSECOND)
#define PROMPT_NAP (150 * HRI_MICROSECOND)
#define LONGEST_NAP HRI_MILLISECOND
#define LONGEST_SLEEP (100 * HRI_MILLISECOND) /* in case a device fails and wakes no one */

/* An interrupt can take 400 microseconds to wake a sleeper, so shorter work than this is polled. */
#define POLLING_TIME (20 * HRI_MILLISECOND)

static struct {
    pthread_mutex_t lock;
    pthread_cond_t wake;
    hri_watched *arrivals;
    atomic_bool is_started, is_stopping;
    bool has_news;
    pthread_t thread;

    pthread_mutex_t pass_lock; /* for `watched`; taken before any queue's lock */
    hri_watched *watched;
} watcher = {.lock = PTHREAD_MUTEX_INITIALIZER, .pass_lock = PTHREAD_MUTEX_INITIALIZER};

/* Gives the liveliest outlook. */
static hri_outlook make_pass(void (*wake)(void)) {
    hri_outlook best = HRI_OUTLOOK_OVER;
    pthread_mutex_lock(&watcher.pass_lock);
    pthread_mutex_lock(&watcher.lock);
    for (hri_watched *each; (each = watcher.arrivals); watcher.watched = each) {
        watcher.arrivals = each->next;
        each->next = watcher.watched;
    }
    pthread_mutex_unlock(&watcher.lock);
    for (hri_watched **link = &watcher.watched; *link && !watcher.is_stopping;) {
        hri_watched *each = *link, *next = each->next;
        const hri_outlook outlook = each->poll(each->data, wake);
        if (outlook == HRI_OUTLOOK_OVER)
            *link = next;
        else
            link = &each->next;
        if (outlook > best) best = outlook;
    }
    pthread_mutex_unlock(&watcher.pass_lock);
    return best;
}

/* A sleeper makes the pass itself, which saves the time that one more thread takes to wake. */
static void wake_from_sleeper(void) {
    make_pass(NULL);
    hri_watcher_wake(NULL);
}

/* Naps grow with the time that nothing has happened, and many streams take a tenth of a core. */
static uint64_t nap_after(hri_outlook outlook, uint64_t quiet, uint64_t cost) {
    if (quiet < SPIN_TIME) return 0;
    if (outlook == HRI_OUTLOOK_OVER) return HRI_NEVER;
    if (outlook == HRI_OUTLOOK_ASLEEP) return LONGEST_SLEEP;
    uint64_t nap = SHORTEST_NAP + quiet / 32;
    const uint64_t longest = quiet < POLLING_TIME ? PROMPT_NAP : LONGEST_NAP;
    if (nap > longest) nap = longest;
    return nap > 10 * cost ? nap : 10 * cost;
}

static void *serve(void *unused) {
    uint64_t last_news = 0, last_cost = 0;
    /* By default the kernel may add 50 microseconds to each nap. */
    prctl(PR_SET_TIMERSLACK, HRI_MICROSECOND);
    pthread_mutex_lock(&watcher.lock);
    while (!watcher.is_stopping) {
        const uint64_t start = hri_now();
        if (watcher.has_news) last_news = start;
        watcher.has_news = false;
        pthread_mutex_unlock(&watcher.lock);

        const hri_outlook outlook =
            make_pass(start - last_news < POLLING_TIME ? NULL : wake_from_sleeper);
        const uint64_t end = hri_now(), cost = end - start;
        if (outlook == HRI_OUTLOOK_MOVING) last_news = end;
        /* One slow pass is more likely a pause of the thread than the price of polling. */
        const uint64_t nap =
            nap_after(outlook, end - last_news, cost < last_cost ? cost : last_cost);
        last_cost = cost;
        if (!nap) sched_yield();

        pthread_mutex_lock(&watcher.lock);
        if (nap && !watcher.has_news && !watcher.is_stopping)
            hri_cond_wait(&watcher.wake, &watcher.lock, hri_deadline(nap));
    }
    pthread_mutex_unlock(&watcher.lock);
    return unused;
}

static void stop(void) {
    if (atomic_load(&hri_is_forked)) return;
    pthread_mutex_lock(&watcher.lock);
    watcher.is_stopping = true;
    pthread_cond_signal(&watcher.wake);
    pthread_mutex_unlock(&watcher.lock);
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec++;
    pthread_timedjoin_np(watcher.thread, NULL, &limit);
    /* A sleeper's pass is through after this, and later ones poll nothing. */
    if (pthread_mutex_timedlock(&watcher.pass_lock, &limit) == 0)
        pthread_mutex_unlock(&watcher.pass_lock);
}

hr_status hri_watcher_start(void) {
    if (HRI_LIKELY(atomic_load(&watcher.is_started))) return HR_OK;
    hr_status status = HR_OK;
    pthread_mutex_lock(&watcher.lock);
    if (!watcher.is_started) {
        hri_cond_init(&watcher.wake);
        status = hri_thread_start(&watcher.thread, "headrace-watch", serve, NULL);
        if (status == HR_OK) atexit(stop);
        watcher.is_started = status == HR_OK;
    }
    pthread_mutex_unlock(&watcher.lock);
    return status;
}

void hri_watcher_wake(hri_watched *added) {
    pthread_mutex_lock(&watcher.lock);
    if (added) {
        added->next = watcher.arrivals;
        watcher.arrivals = added;
    }
    watcher.has_news = true;
    pthread_mutex_unlock(&watcher.lock);
    pthread_cond_signal(&watcher.wake);
}
