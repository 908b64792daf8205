#include "base/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/limits.h"

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static void take_turn(void) {
    pthread_mutex_lock(&turn);
}

static void end_turn(void) {
    pthread_mutex_unlock(&turn);
}

static void guard_forks(void) {
    pthread_atfork(take_turn, end_turn, end_turn);
}

/* Its number is above the standard three, even in a process that has closed them. */
static hr_status open_memory_file(const char *bytes, size_t size, int *file) {
    *file = memfd_create("headrace", MFD_CLOEXEC);
    if (*file >= 0 && *file <= STDERR_FILENO) {
        const int low = *file;
        *file = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(low);
    }
    if (*file >= 0 && hri_file_write(*file, bytes, size)) return HR_OK;
    const int error = errno;
    if (*file >= 0) close(*file);
    *file = -1;
    return hri_fail_native(HR_ERROR_OUT_OF_MEMORY, error,
                           "cannot make a file in memory for the compiler: %s", strerror(error));
}

hr_status hri_process_add_input(hri_process *process, const char *bytes, size_t size,
                                hri_path *path) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_forks);
    if (!process->has_turn) take_turn();
    process->has_turn = true;
    HRI_TRY(HRI_RESERVE(&process->inputs, process->inputs.count + 1));
    int file;
    HRI_TRY(open_memory_file(bytes, size, &file));
    process->inputs.items[process->inputs.count++] = file;
    hri_path_format(path, "/proc/self/fd/%d", file);
    return HR_OK;
}

/* Duplicating a descriptor onto itself lets this one child inherit it. */
static int add_files(posix_spawn_file_actions_t *actions, const hri_process *process, int output,
                     int errors) {
    int error = posix_spawn_file_actions_adddup2(actions, output, STDOUT_FILENO);
    if (!error) error = posix_spawn_file_actions_adddup2(actions, errors, STDERR_FILENO);
    for (size_t i = 0; i < process->inputs.count && !error; i++)
        error = posix_spawn_file_actions_adddup2(actions, process->inputs.items[i],
                                                 process->inputs.items[i]);
    return error;
}

static hr_status start(const hri_process *process, char *const *arguments, char *const *environment,
                       int output, int errors, pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int error = add_files(&actions, process, output, errors);
    if (!error)
        error = posix_spawn(child, arguments[0], &actions, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (!error) return HR_OK;
    return hri_fail_native(error == ENOMEM ? HR_ERROR_OUT_OF_MEMORY : HR_ERROR_UNAVAILABLE, error,
                           "cannot run %s: %s", arguments[0], strerror(error));
}

/* A program that ignores SIGCHLD, or reaps every child, loses the status: that reads as 0. */
static int wait_for(pid_t child) {
    int state = 0;
    while (waitpid(child, &state, 0) < 0)
        if (errno != EINTR) return 0;
    return WIFSIGNALED(state) ? -WTERMSIG(state) : WEXITSTATUS(state);
}

static hr_status read_back(int file, hri_text *text) {
    struct stat facts;
    if (hri_file_read(file, HRI_MAX_CODE_SIZE, text, &facts)) return HR_OK;
    HRI_TRY(text->status);
    return hri_fail(HR_ERROR_COMPILE, "the compiler's output is over the limit of 2 GiB");
}

hr_status hri_process_run(hri_process *process, char *const *arguments, char *const *environment,
                          hri_text *output, hri_text *errors, int *code) {
    int output_file = -1, error_file = -1;
    pid_t child = 0;
    hr_status status = open_memory_file("", 0, &output_file);
    if (status == HR_OK) status = open_memory_file("", 0, &error_file);
    if (status == HR_OK)
        status = start(process, arguments, environment, output_file, error_file, &child);
    hri_process_free(process);
    if (status == HR_OK) {
        *code = wait_for(child);
        status = read_back(output_file, output);
    }
    if (status == HR_OK) status = read_back(error_file, errors);
    if (output_file >= 0) close(output_file);
    if (error_file >= 0) close(error_file);
    return status;
}

void hri_process_free(hri_process *process) {
    for (size_t i = 0; i < process->inputs.count; i++)
        close(process->inputs.items[i]);
    free(process->inputs.items);
    if (process->has_turn) end_turn();
    *process = (hri_process){0};
}
