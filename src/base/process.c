#include "base/process.h"

#include <headrace/check.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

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

atomic_bool hri_is_checking;

static atomic_bool is_read;

static void read_environment(void) {
    const char *check = getenv("HEADRACE_CHECK");
    atomic_store(&hri_is_checking, check && *check && strcmp(check, "0") != 0);
    is_read = true;
}

HRI_HOT bool hr_is_checking(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (HRI_UNLIKELY(!is_read)) pthread_once(&once, read_environment);
    return hri_checks();
}
