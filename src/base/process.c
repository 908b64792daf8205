#include "base/process.h"

#include <pthread.h>

atomic_bool hri_is_forked;
atomic_uint hri_running_host_functions;
_Thread_local bool hri_runs_host_function;

void hri_enter_host_function(void) {
    atomic_fetch_add_explicit(&hri_running_host_functions, 1, memory_order_relaxed);
    hri_runs_host_function = true;
}

void hri_leave_host_function(void) {
    hri_runs_host_function = false;
    atomic_fetch_sub_explicit(&hri_running_host_functions, 1, memory_order_relaxed);
}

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
