#include "backend/cpu/ptx/run/workers.h"

#include "base/os.h"

typedef struct job {
    void (*work)(void *data);
    void *data;
    unsigned wanted, working;
    struct job *next;
} job;

static struct pool {
    pthread_mutex_t lock;
    pthread_cond_t has_job, has_finished;
    job *jobs;
    unsigned workers;
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL, 0};

/* A forked child has none of the threads, so it starts afresh. */
static void forget_workers(void) {
    pthread_mutex_init(&pool.lock, NULL);
    pthread_cond_init(&pool.has_job, NULL);
    pthread_cond_init(&pool.has_finished, NULL);
    pool.jobs = NULL;
    pool.workers = 0;
}

static void watch_for_forks(void) {
    pthread_atfork(NULL, NULL, forget_workers);
}

static void *serve(void *unused) {
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        job *chosen = pool.jobs;
        while (chosen && !chosen->wanted)
            chosen = chosen->next;
        if (!chosen) {
            pthread_cond_wait(&pool.has_job, &pool.lock);
            continue;
        }
        if (--chosen->wanted) pthread_cond_signal(&pool.has_job);
        chosen->working++;
        pthread_mutex_unlock(&pool.lock);
        chosen->work(chosen->data);
        pthread_mutex_lock(&pool.lock);
        if (!--chosen->working) pthread_cond_broadcast(&pool.has_finished);
    }
    return unused;
}

/* Each worker that joins wakes the next, so a short job wakes few. A worker that cannot start only
 * makes the work slower. */
static void offer(job *offered) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    pthread_mutex_lock(&pool.lock);
    for (pthread_t thread; pool.workers < offered->wanted &&
                           hri_thread_start(&thread, "headrace-block", serve, NULL) == HR_OK;
         pool.workers++)
        pthread_detach(thread);
    offered->next = pool.jobs;
    pool.jobs = offered;
    pthread_mutex_unlock(&pool.lock);
    pthread_cond_signal(&pool.has_job);
}

static void withdraw(job *offered) {
    pthread_mutex_lock(&pool.lock);
    job **link = &pool.jobs;
    while (*link != offered)
        link = &(*link)->next;
    *link = offered->next;
    while (offered->working)
        pthread_cond_wait(&pool.has_finished, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}

void hri_ptx_share_work(void (*work)(void *data), void *data, unsigned helpers) {
    job offered = {.work = work, .data = data, .wanted = helpers};
    if (helpers) offer(&offered);
    work(data);
    if (helpers) withdraw(&offered);
}
