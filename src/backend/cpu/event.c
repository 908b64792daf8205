#include "backend/cpu/event.h"

#include "backend/cpu/beacon.h"
#include "backend/cpu/capture.h"
#include "backend/cpu/slots.h"
#include "base/alloc.h"

typedef struct event {
    hri_object object;
    hri_cpu_point point;    /* holds its queue */
    hri_cpu_beacon *beacon; /* held; it stands for the point if processes share the event */
    bool is_timed;
    uint64_t records; /* so that an earlier record, reached late, does not set the time */
    uint64_t time;
} event;

typedef struct stamp {
    event *event;
    uint64_t record;
} stamp;

static void free_event(void *self) {
    hri_release(((event *)self)->point.queue);
    hri_release(((event *)self)->beacon);
    free(self);
}

static hr_status create(void *device, bool is_timed, void **created) {
    (void)device;
    event *self = HRI_NEW(event);
    if (!self) return HR_ERROR_OUT_OF_MEMORY;
    hri_object_init(self, free_event);
    self->is_timed = is_timed;
    *created = self;
    return HR_OK;
}

/* Takes the beacon, whatever happens. */
static hr_status create_around(hri_cpu_beacon *beacon, void **created) {
    const hr_status status = create(NULL, false, created);
    if (status == HR_OK)
        ((event *)*created)->beacon = beacon;
    else
        hri_release(beacon);
    return status;
}

hr_status hri_cpu_event_create_shared(void *device, hri_ipc_handle *handle, void **created) {
    (void)device;
    hri_cpu_beacon *beacon;
    HRI_TRY(hri_cpu_beacon_create(handle, &beacon));
    return create_around(beacon, created);
}

hr_status hri_cpu_event_open_shared(void *device, const hri_ipc_handle *handle, void **opened) {
    (void)device;
    hri_cpu_beacon *beacon;
    HRI_TRY(hri_cpu_beacon_open(handle, &beacon));
    return create_around(beacon, opened);
}

static void destroy(void *device, void *self) {
    (void)device;
    hri_take(&hri_cpu_lock);
    hri_cpu_capture_forget(self);
    hri_drop(&hri_cpu_lock);
    hri_release(self);
}

static hr_status run_stamp(void *payload, const atomic_bool *stop) {
    (void)stop;
    const stamp *task = payload;
    hri_take(&hri_cpu_lock);
    if (task->event->records == task->record) task->event->time = hri_now();
    hri_drop(&hri_cpu_lock);
    hri_release(task->event);
    return HR_OK;
}

hr_status hri_cpu_event_record(void *handle, hri_cpu_queue *queue) {
    event *self = handle;
    hri_cpu_point point;
    if (self->beacon) return hri_cpu_beacon_record(self->beacon, queue);
    if (self->is_timed) {
        void *payload;
        HRI_TRY(hri_cpu_queue_push(queue, run_stamp, sizeof(stamp), &payload));
        *(stamp *)payload = (stamp){hri_retain(self), ++self->records};
    }
    HRI_TRY(hri_cpu_queue_end(queue, &point));
    hri_retain(point.queue);
    hri_release(self->point.queue);
    self->point = point;
    return HR_OK;
}

hr_status hri_cpu_event_hold_up(void *handle, hri_cpu_queue *queue) {
    const event *self = handle;
    return self->beacon ? hri_cpu_beacon_hold_up(self->beacon, queue)
                        : hri_cpu_queue_push_wait(queue, self->point);
}

static hr_status sync_event(void *device, void *handle, uint64_t timeout, bool may_spin) {
    (void)device, (void)may_spin;
    const event *self = handle;
    if (self->beacon) return hri_cpu_beacon_sync(self->beacon, timeout);
    return HRI_CPU_LOCKED(hri_cpu_point_sync(self->point, timeout));
}

static hr_status elapsed(void *device, void *start, void *end, double *milliseconds) {
    (void)device;
    hri_take(&hri_cpu_lock);
    const int64_t nanoseconds = (int64_t)(((event *)end)->time - ((event *)start)->time);
    hri_drop(&hri_cpu_lock);
    *milliseconds = (double)nanoseconds / HRI_MILLISECOND;
    return HR_OK;
}

static hr_status create_sleepable(void *device, void **created) {
    return create(device, false, created);
}

/* Each sync is too short to reach the interrupt check. */
static void sleep_on(void *device, void *self) {
    while (sync_event(device, self, 40 * HRI_MILLISECOND, false) == HR_ERROR_TIMEOUT) {
    }
}

const hri_event_slots hri_cpu_event_slots = {
    .create = create,
    .destroy = destroy,
    .sync = sync_event,
    .elapsed = elapsed,
    .create_sleepable = create_sleepable,
    .sleep = sleep_on,
};
