/* Each record takes a ticket, which stays in a slot of shared memory until its stream gets there.
 * Records on different streams end in any order, so one counter would not do. Waiters poll. */
#include "backend/cpu/beacon.h"

#include <fcntl.h>

#include "backend/cpu/shared.h"
#include "base/alloc.h"

enum { SLOTS = 4096 };
#define NAP_TIME (100 * HRI_MICROSECOND)

typedef struct slot {
    _Atomic uint64_t pending, failed; /* tickets; 0 is none */
    _Atomic uint64_t member;          /* who is to end it */
} slot;

typedef struct board {
    _Atomic uint64_t members, tickets;
    _Atomic uint64_t latest; /* the ticket of the last record */
    slot slots[SLOTS];
} board;

struct hri_cpu_beacon {
    hri_object object;
    hri_cpu_shared memory;
    board *board;
    uint64_t member; /* it locks this byte of the file, so that others can tell if it has died */
};

typedef struct errand {
    hri_cpu_beacon *beacon; /* held */
    uint64_t ticket;
} errand;

static void destroy(void *self) {
    hri_cpu_shared_close(&((hri_cpu_beacon *)self)->memory);
    free(self);
}

static struct flock lock_of(uint64_t member) {
    return (struct flock){.l_type = F_WRLCK, .l_start = (off_t)member, .l_len = 1};
}

/* Takes the memory, whatever happens. */
static hr_status join(const hri_cpu_shared *memory, hri_cpu_beacon **beacon) {
    hri_cpu_beacon *self = HRI_NEW(hri_cpu_beacon);
    if (!self) {
        hri_cpu_shared_close(memory);
        return HR_ERROR_OUT_OF_MEMORY;
    }
    hri_object_init(self, destroy);
    self->memory = *memory;
    self->board = memory->address;
    self->member = ++self->board->members;
    struct flock lock = lock_of(self->member);
    if (fcntl(memory->file, F_OFD_SETLK, &lock) != 0) self->member = 0;
    *beacon = self;
    return HR_OK;
}

hr_status hri_cpu_beacon_create(hri_ipc_handle *handle, hri_cpu_beacon **beacon) {
    hri_cpu_shared memory;
    HRI_TRY(hri_cpu_shared_create(sizeof(board), handle, &memory));
    return join(&memory, beacon);
}

hr_status hri_cpu_beacon_open(const hri_ipc_handle *handle, hri_cpu_beacon **beacon) {
    hri_cpu_shared memory;
    HRI_TRY(hri_cpu_shared_open(sizeof(board), handle, &memory));
    return join(&memory, beacon);
}

/* Member 0 could take no lock, and is trusted to live. */
static bool has_died(const hri_cpu_beacon *self, uint64_t member) {
    struct flock lock = lock_of(member);
    return member && member != self->member && fcntl(self->memory.file, F_OFD_GETLK, &lock) == 0 &&
           lock.l_type == F_UNLCK;
}

static hr_status poll_ticket(const hri_cpu_beacon *self, uint64_t ticket) {
    const slot *place = &self->board->slots[ticket % SLOTS];
    if (!ticket) return HR_OK;
    if (place->pending == ticket) {
        if (!has_died(self, place->member)) return HR_ERROR_TIMEOUT;
        if (place->pending == ticket)
            return hri_fail(HR_ERROR_DEVICE,
                            "the process that recorded a shared event ended before its work did");
    }
    if (place->failed != ticket) return HR_OK;
    return hri_fail(HR_ERROR_DEVICE, "the work before a shared event's record failed; the process "
                                     "that recorded it has the cause");
}

static hr_status run_record(void *payload, const atomic_bool *stop) {
    const errand *task = payload;
    slot *place = &task->beacon->board->slots[task->ticket % SLOTS];
    if (!stop) place->failed = task->ticket;
    place->pending = 0;
    hri_release(task->beacon);
    return HR_OK;
}

hr_status hri_cpu_beacon_record(hri_cpu_beacon *self, hri_cpu_queue *queue) {
    const uint64_t ticket = ++self->board->tickets;
    slot *place = &self->board->slots[ticket % SLOTS];
    void *payload;
    if (place->pending && !has_died(self, place->member))
        return hri_fail(HR_ERROR_STATE,
                        "a shared event has a record pending from %d records ago; sync that stream",
                        SLOTS);
    HRI_TRY(hri_cpu_queue_push(queue, run_record, sizeof(errand), &payload));
    *(errand *)payload = (errand){hri_retain(self), ticket};
    place->member = self->member;
    place->pending = ticket;
    self->board->latest = ticket;
    return HR_OK;
}

static hr_status run_wait(void *payload, const atomic_bool *stop) {
    const errand *task = payload;
    hr_status status = HR_OK;
    while (stop && (status = poll_ticket(task->beacon, task->ticket)) == HR_ERROR_TIMEOUT && !*stop)
        hri_sleep(NAP_TIME);
    hri_release(task->beacon);
    return status == HR_ERROR_TIMEOUT ? HR_ERROR_INTERRUPTED : status;
}

hr_status hri_cpu_beacon_hold_up(hri_cpu_beacon *self, hri_cpu_queue *queue) {
    const uint64_t ticket = self->board->latest;
    void *payload;
    HRI_TRY(hri_cpu_queue_push(queue, run_wait, sizeof(errand), &payload));
    *(errand *)payload = (errand){hri_retain(self), ticket};
    return HR_OK;
}

hr_status hri_cpu_beacon_sync(hri_cpu_beacon *self, uint64_t timeout) {
    const uint64_t ticket = self->board->latest;
    hri_wait wait = hri_wait_begin(timeout);
    for (;;) {
        const hr_status status = poll_ticket(self, ticket);
        if (status != HR_ERROR_TIMEOUT || !timeout) return status;
        HRI_TRY(hri_wait_check(&wait));
        hri_sleep(NAP_TIME);
    }
}
