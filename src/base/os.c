#include "base/os.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <time.h>

static struct timespec to_timespec(uint64_t nanoseconds) {
    return (struct timespec){(time_t)(nanoseconds / HRI_SECOND), (long)(nanoseconds % HRI_SECOND)};
}

uint64_t hri_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * HRI_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t hri_deadline(uint64_t timeout) {
    uint64_t deadline;
    if (timeout == HRI_NEVER || __builtin_add_overflow(hri_now(), timeout, &deadline))
        return HRI_NEVER;
    return deadline;
}

void hri_sleep(uint64_t nanoseconds) {
    struct timespec length = to_timespec(nanoseconds);
    nanosleep(&length, NULL);
}

void hri_cond_init(pthread_cond_t *cond) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(cond, &attributes);
    pthread_condattr_destroy(&attributes);
}

hr_status hri_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *data) {
    static const int synchronous[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t blocked, previous;
    sigfillset(&blocked);
    for (size_t i = 0; i < HRI_COUNT(synchronous); i++)
        sigdelset(&blocked, synchronous[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    int error = pthread_create(thread, NULL, run, data);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error)
        return hri_fail(HR_ERROR_OUT_OF_MEMORY, "cannot start a thread: %s", strerror(error));
    pthread_setname_np(*thread, name);
    return HR_OK;
}

unsigned hri_core_count(void) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
    return (unsigned)CPU_COUNT(&cores);
}
