#include "base/process.h"

#include <pthread.h>

atomic_bool hri_is_forked;

static void note_fork(void) {
    atomic_store(&hri_is_forked, true);
}

static void install(void) {
    pthread_atfork(NULL, NULL, note_fork);
}

void hri_watch_for_fork(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
}
