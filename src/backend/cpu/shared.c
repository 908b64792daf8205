#include "backend/cpu/shared.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/cpu/event.h"
#include "backend/cpu/slots.h"
#include "base/alloc.h"
#include "base/os.h"

/* The name tells this file from a later one that gets the same number. */
typedef struct whereabouts {
    int32_t process, file;
    char name[40];
} whereabouts;

_Static_assert(sizeof(whereabouts) <= sizeof(hri_ipc_handle), "it travels as a handle");

static hr_status refuse(const char *action) {
    const bool has_no_files = errno == EMFILE;
    return hri_fail(errno == ENOMEM || has_no_files ? HR_ERROR_OUT_OF_MEMORY : HR_ERROR_DEVICE,
                    "cannot %s shared memory: %m%s", action,
                    has_no_files ? "; each shared buffer and event takes a file, so raise "
                                   "`ulimit -n`, or share slices of one buffer"
                                 : "");
}

/* Takes the file, whatever happens. */
static hr_status map_file(int file, size_t size, hri_cpu_shared *shared) {
    *shared =
        (hri_cpu_shared){mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0), size, file};
    if (shared->address != MAP_FAILED) return HR_OK;
    const hr_status status = refuse("map");
    close(file);
    return status;
}

hr_status hri_cpu_shared_create(size_t size, hri_ipc_handle *handle, hri_cpu_shared *shared) {
    whereabouts where = {getpid(), .file = -1};
    snprintf(where.name, sizeof where.name, "headrace-%llx", (unsigned long long)hri_now());
    where.file = memfd_create(where.name, MFD_CLOEXEC);
    if (where.file < 0 || ftruncate(where.file, (off_t)size) != 0) {
        const hr_status status = refuse("make");
        if (where.file >= 0) close(where.file);
        return status;
    }
    *handle = (hri_ipc_handle){0};
    memcpy(handle, &where, sizeof where);
    return map_file(where.file, size, shared);
}

static bool leads_to(const char *link, const whereabouts *where) {
    char found[96] = "", wanted[96];
    snprintf(wanted, sizeof wanted, "/memfd:%.40s (deleted)", where->name);
    if (readlink(link, found, sizeof found - 1) < 0) return false;
    errno = ENOENT;
    return strcmp(found, wanted) == 0;
}

hr_status hri_cpu_shared_open(size_t size, const hri_ipc_handle *handle, hri_cpu_shared *shared) {
    whereabouts where;
    struct stat facts;
    char link[64];
    memcpy(&where, handle, sizeof where);
    snprintf(link, sizeof link, "/proc/%d/fd/%d", where.process, where.file);
    /* The first look keeps from opening a stranger's file, and the second from keeping one. */
    const int file = leads_to(link, &where) ? open(link, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0) return refuse("open");
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (leads_to(link, &where) && fstat(file, &facts) == 0 && (size_t)facts.st_size == size)
        return map_file(file, size, shared);
    close(file);
    return hri_fail(HR_ERROR_DEVICE, "cannot open shared memory: another file has its place");
}

void hri_cpu_shared_close(const hri_cpu_shared *shared) {
    munmap(shared->address, shared->size);
    close(shared->file);
}

/* Takes the memory, whatever happens. */
static hr_status adopt(const hri_cpu_shared *shared, void **address, void **mapping) {
    hri_cpu_shared *kept = HRI_NEW(hri_cpu_shared);
    const hr_status status = kept ? hri_cpu_list(shared->address, shared->size, HR_MEMORY_DEVICE)
                                  : HR_ERROR_OUT_OF_MEMORY;
    if (status != HR_OK) {
        hri_cpu_shared_close(shared);
        free(kept);
        return status;
    }
    *kept = *shared;
    *address = shared->address;
    *mapping = kept;
    return HR_OK;
}

static hr_status allocate(void *device, size_t size, hri_ipc_handle *handle, void **address,
                          void **mapping) {
    (void)device;
    hri_cpu_shared shared;
    HRI_TRY(hri_cpu_check_room(size));
    HRI_TRY(hri_cpu_shared_create(size, handle, &shared));
    return adopt(&shared, address, mapping);
}

static hr_status map(void *device, size_t size, const hri_ipc_handle *handle, void **address,
                     void **mapping) {
    (void)device;
    hri_cpu_shared shared;
    HRI_TRY(hri_cpu_shared_open(size, handle, &shared));
    return adopt(&shared, address, mapping);
}

static void unmap(void *device, void *mapping, bool is_own) {
    (void)device, (void)is_own;
    hri_cpu_unlist(((hri_cpu_shared *)mapping)->address);
    hri_cpu_shared_close(mapping);
    free(mapping);
}

const hri_ipc_slots hri_cpu_ipc_slots = {
    .allocate = allocate,
    .map = map,
    .unmap = unmap,
    .create_event = hri_cpu_event_create_shared,
    .open_event = hri_cpu_event_open_shared,
};
