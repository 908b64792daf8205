#include "core/completion/watcher.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

#include "base/os.h"
#include "base/process.h"

#define SPIN_TIME (50 * HRI_MICROSECOND)
#define SHORTEST_NAP (20 * HRI_MICROSECOND)
#define LONGEST_NAP (150 * HRI_MICROSECOND)

static struct {
    pthread_mutex_t lock;
    pthread_cond_t wake;
    hri_watched *arrivals;
    hri_watched *watched; /* the thread's alone */
    atomic_bool is_started;
    bool has_news, is_stopping;
    pthread_t thread;
} watcher = {.lock = PTHREAD_MUTEX_INITIALIZER};

static hri_outlook poll_all(hri_watched **link) {
    hri_outlook best = HRI_OUTLOOK_OVER;
    while (*link) {
        hri_watched *each = *link, *next = each->next;
        const hri_outlook outlook = each->poll(each->data);
        if (outlook == HRI_OUTLOOK_OVER)
            *link = next;
        else
            link = &each->next;
        if (outlook > best) best = outlook;
    }
    return best;
}

/* Naps grow with the time that nothing has happened, and many streams take a tenth of a core. */
static uint64_t nap_after(uint64_t quiet, uint64_t cost) {
    if (quiet < SPIN_TIME) return 0;
    uint64_t nap = SHORTEST_NAP + quiet / 16;
    if (nap > LONGEST_NAP) nap = LONGEST_NAP;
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
        for (hri_watched *each; (each = watcher.arrivals); watcher.watched = each) {
            watcher.arrivals = each->next;
            each->next = watcher.watched;
        }
        pthread_mutex_unlock(&watcher.lock);

        const hri_outlook outlook = poll_all(&watcher.watched);
        const uint64_t end = hri_now(), cost = end - start;
        if (outlook == HRI_OUTLOOK_MOVING) last_news = end;
        /* One slow pass is more likely a pause of the thread than the price of polling. */
        const uint64_t nap = nap_after(end - last_news, cost < last_cost ? cost : last_cost);
        last_cost = cost;
        if (!nap) sched_yield();

        pthread_mutex_lock(&watcher.lock);
        if (nap && !watcher.has_news && !watcher.is_stopping)
            hri_cond_wait(&watcher.wake, &watcher.lock, watcher.watched ? end + nap : HRI_NEVER);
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
