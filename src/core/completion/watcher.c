#include "core/completion/watcher.h"

#include "base/process.h"
#include "base/service.h"

#define SPIN_TIME (50 * HRI_MICROSECOND)
#define SHORTEST_NAP (20 * HRI_MICROSECOND)
#define PROMPT_NAP (150 * HRI_MICROSECOND)
#define LONGEST_NAP HRI_MILLISECOND
#define LONGEST_SLEEP (100 * HRI_MILLISECOND) /* in case a device fails and wakes no one */

/* An interrupt can take 400 microseconds to wake a sleeper, so shorter work than this is polled. */
#define POLLING_TIME (20 * HRI_MILLISECOND)

static _Atomic(hri_watched *) arrivals;
static hri_lock pass_lock = HRI_LOCK(WATCHED);
static hri_watched *watched;

static uint64_t turn(bool has_news);
static void stop(void);
static hri_service service = {"headrace-watch", turn, stop, .lock = HRI_LOCK(LEAF)};

/* Gives the liveliest outlook. */
static hri_outlook make_pass(void (*wake)(void)) {
    hri_outlook best = HRI_OUTLOOK_OVER;
    hri_take(&pass_lock);
    for (hri_watched *next, *each = atomic_exchange(&arrivals, NULL); each; each = next) {
        next = each->next;
        each->next = watched;
        watched = each;
    }
    for (hri_watched **link = &watched; *link && !service.is_stopping;) {
        hri_watched *each = *link, *next = each->next;
        const hri_outlook outlook = each->poll(each->data, wake);
        if (outlook == HRI_OUTLOOK_OVER)
            *link = next;
        else
            link = &each->next;
        if (outlook > best) best = outlook;
    }
    hri_drop(&pass_lock);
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

static uint64_t turn(bool has_news) {
    static uint64_t last_news, last_cost;
    const uint64_t start = hri_now();
    if (has_news) last_news = start;
    const hri_outlook outlook =
        make_pass(start - last_news < POLLING_TIME ? NULL : wake_from_sleeper);
    const uint64_t end = hri_now(), cost = end - start;
    if (outlook == HRI_OUTLOOK_MOVING) last_news = end;
    /* One slow pass is more likely a pause of the thread than the price of polling. */
    const uint64_t nap = nap_after(outlook, end - last_news, cost < last_cost ? cost : last_cost);
    last_cost = cost;
    return nap;
}

static void stop(void) {
    if (hri_is_forked) return;
    hri_service_stop(&service);
    /* A sleeper's pass is through after this, and later ones poll nothing. */
    for (int tries = 0; tries < 1000; tries++, hri_sleep(HRI_MILLISECOND)) {
        if (!hri_try_take(&pass_lock)) continue;
        hri_drop(&pass_lock);
        return;
    }
}

hr_status hri_watcher_start(void) {
    return hri_service_start(&service);
}

void hri_watcher_wake(hri_watched *added) {
    if (added) added->next = arrivals;
    while (added && !atomic_compare_exchange_weak(&arrivals, &added->next, added)) {
    }
    hri_service_wake(&service);
}
