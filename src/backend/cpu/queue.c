#include "backend/cpu/queue.h"

#include <search.h>

#include <headrace/stream.h>

#include "base/alloc.h"
#include "base/lock.h"

/* Pages are touched only as far as the backlog ever reaches. */
enum { RING_SIZE = 4 << 20, TASK_ALIGNMENT = 16 };

typedef struct task {
    hri_cpu_task_fn *run; /* NULL for a wait, whose payload is an hri_cpu_point */
    size_t size;          /* with the payload */
} task;

typedef struct fault {
    hri_object object;
    bool is_reported;
    hri_error error;
} fault;

struct hri_cpu_queue {
    hri_object object;
    hri_cpu_queue *next, **link; /* among the queues that are open or still busy */
    uint64_t identity;
    int priority;
    bool is_blocking, is_closed;

    char *ring;        /* NULL until the first task, which also starts the thread */
    size_t head, tail; /* where the oldest task is, and where the next goes */
    size_t wrap;       /* where the tasks before the ring's end stop, or 0 */
    uint64_t pushed, finished;
    pthread_cond_t has_work;

    uint64_t abandoned; /* tasks up to here are not wanted */
    atomic_bool stop;

    /* The last fault spoils tasks from `failed` to `recovered`, which is HRI_NEVER until a sync. */
    fault *fault;
    uint64_t failed, recovered;
    unsigned syncs_waiting;
};

hri_lock hri_cpu_lock = HRI_LOCK(BACKEND);
static pthread_cond_t progress;
static hri_cpu_queue *queues, *legacy;
static void *open_handles;
static pthread_key_t per_thread_key;
static fault *unreported; /* for a device sync, as its queue may be gone */

/* Reported when there is no memory to describe a fault. Its first reference is never released. */
static fault nameless = {.object.references = 1,
                         .error = {HR_ERROR_DEVICE, 0, "a kernel faulted, and memory ran out"}};

static bool is_past(hri_cpu_point point) {
    return !point.queue || point.queue->finished >= point.task;
}

static fault *fault_before(hri_cpu_point point) {
    const hri_cpu_queue *queue = point.queue;
    const bool is_spoilt =
        queue && queue->fault && queue->failed <= point.task && point.task <= queue->recovered;
    return is_spoilt ? queue->fault : NULL;
}

static bool is_failing(const hri_cpu_queue *queue) {
    return queue->fault && queue->recovered == HRI_NEVER;
}

static void spoil(hri_cpu_queue *queue, fault *cause) {
    if (is_failing(queue)) return;
    hri_retain(cause);
    hri_release(queue->fault);
    queue->fault = cause;
    queue->failed = queue->finished + 1;
    queue->recovered = HRI_NEVER;
}

static void note_fault(hri_cpu_queue *queue, hr_status status) {
    hri_error error;
    if (status == HR_ERROR_INTERRUPTED)
        status = hri_fail(HR_ERROR_DEVICE, "work on the CPU device was stopped by an interrupt");
    hri_error_save(&error, status);
    fault *cause = HRI_NEW(fault);
    if (cause) {
        hri_object_init(cause, free);
        cause->error = error;
    } else {
        cause = hri_retain(&nameless);
        cause->is_reported = false;
    }
    spoil(queue, cause);
    if (unreported && !unreported->is_reported) {
        hri_release(cause);
    } else {
        hri_release(unreported);
        unreported = cause;
    }
}

static void run_wait(hri_cpu_queue *queue, hri_cpu_point point) {
    while (!is_past(point) && !queue->stop)
        hri_cond_wait(&progress, &hri_cpu_lock, HRI_NEVER);
    fault *cause = fault_before(point);
    if (!is_past(point) && !is_failing(queue)) note_fault(queue, HR_ERROR_INTERRUPTED);
    if (cause && !cause->is_reported) spoil(queue, cause);
    hri_release(point.queue);
}

static void run_oldest(hri_cpu_queue *queue) {
    task *oldest = (task *)(queue->ring + queue->head);
    queue->stop = queue->finished < queue->abandoned;
    if (!oldest->run) {
        run_wait(queue, *(hri_cpu_point *)(oldest + 1));
    } else {
        if (queue->stop && !is_failing(queue)) note_fault(queue, HR_ERROR_INTERRUPTED);
        const atomic_bool *stop = is_failing(queue) ? NULL : &queue->stop;
        hri_drop(&hri_cpu_lock);
        const hr_status status = oldest->run(oldest + 1, stop);
        hri_take(&hri_cpu_lock);
        if (status != HR_OK) note_fault(queue, status);
    }
    queue->head += oldest->size;
    if (queue->head == queue->wrap) queue->head = queue->wrap = 0;
    if (++queue->finished == queue->pushed) queue->head = queue->tail = 0;
    pthread_cond_broadcast(&progress);
}

static void retire(hri_cpu_queue *queue) {
    *queue->link = queue->next;
    if (queue->next) queue->next->link = queue->link;
    free(queue->ring);
    queue->ring = NULL;
    hri_release(queue);
}

static void *serve(void *data) {
    hri_cpu_queue *queue = data;
    hri_take(&hri_cpu_lock);
    while (queue->finished < queue->pushed || !queue->is_closed) {
        if (queue->finished < queue->pushed)
            run_oldest(queue);
        else
            hri_cond_wait(&queue->has_work, &hri_cpu_lock, HRI_NEVER);
    }
    retire(queue);
    hri_drop(&hri_cpu_lock);
    return NULL;
}

static void destroy(void *self) {
    hri_cpu_queue *queue = self;
    hri_release(queue->fault);
    pthread_cond_destroy(&queue->has_work);
    free(queue);
}

static int compare_handles(const void *a, const void *b) {
    return (uintptr_t)a < (uintptr_t)b ? -1 : a != b;
}

hr_status hri_cpu_queue_create(int priority, bool is_blocking, hri_cpu_queue **created) {
    static uint64_t last_identity;
    hri_cpu_queue *queue = HRI_NEW(hri_cpu_queue);
    if (!queue || !tsearch(queue, &open_handles, compare_handles)) {
        free(queue);
        return hri_fail(HR_ERROR_OUT_OF_MEMORY, "out of host memory for a stream");
    }
    hri_object_init(queue, destroy);
    queue->identity = ++last_identity;
    queue->priority = priority;
    queue->is_blocking = is_blocking;
    hri_cond_init(&queue->has_work);
    queue->next = queues;
    queue->link = &queues;
    if (queues) queues->link = &queue->next;
    *created = queues = queue;
    return HR_OK;
}

void hri_cpu_queue_close(hri_cpu_queue *queue) {
    tdelete(queue, &open_handles, compare_handles);
    queue->is_closed = true;
    if (queue->ring)
        pthread_cond_signal(&queue->has_work);
    else
        retire(queue);
}

static void close_per_thread(void *queue) {
    hri_take(&hri_cpu_lock);
    hri_cpu_queue_close(queue);
    hri_drop(&hri_cpu_lock);
}

hr_status hri_cpu_queues_open(void) {
    hri_take(&hri_cpu_lock);
    hr_status status = HR_OK;
    if (!legacy) {
        status = hri_cpu_queue_create(0, true, &legacy);
        hri_cond_init(&progress);
        if (status == HR_OK) pthread_key_create(&per_thread_key, close_per_thread);
    }
    hri_drop(&hri_cpu_lock);
    return status;
}

hr_status hri_cpu_queue_of(void *stream, hri_cpu_queue **queue) {
    if (stream == HR_STREAM_PER_THREAD) {
        *queue = pthread_getspecific(per_thread_key);
        if (*queue) return HR_OK;
        HRI_TRY(hri_cpu_queue_create(0, true, queue));
        pthread_setspecific(per_thread_key, *queue);
        return HR_OK;
    }
    *queue = stream == HR_STREAM_LEGACY ? legacy : stream;
    if (tfind(*queue, &open_handles, compare_handles)) return HR_OK;
    return hri_fail(HR_ERROR_INVALID, "%p is not a stream of the CPU device, or has been destroyed",
                    stream);
}

void hri_cpu_queue_describe(const hri_cpu_queue *queue, int *priority, bool *is_blocking,
                            uint64_t *identity) {
    *priority = queue->priority;
    *is_blocking = queue->is_blocking;
    *identity = queue->identity;
}

static hr_status start(hri_cpu_queue *queue) {
    pthread_t thread;
    queue->ring = hri_alloc_aligned(RING_SIZE, TASK_ALIGNMENT);
    if (!queue->ring) return HR_ERROR_OUT_OF_MEMORY;
    const hr_status status = hri_thread_start(&thread, "headrace-stream", serve, queue);
    if (status == HR_OK) {
        pthread_detach(thread);
    } else {
        free(queue->ring);
        queue->ring = NULL;
    }
    return status;
}

/* Whether `size` bytes fit at the tail, which this moves to the ring's start if need be. */
static bool fits(hri_cpu_queue *queue, size_t size) {
    if (!queue->wrap && queue->tail + size > RING_SIZE && size <= queue->head) {
        queue->wrap = queue->tail;
        queue->tail = 0;
    }
    return queue->tail + size <= (queue->wrap ? queue->head : RING_SIZE);
}

static size_t task_size(size_t payload_size) {
    return sizeof(task) + (payload_size + TASK_ALIGNMENT - 1) / TASK_ALIGNMENT * TASK_ALIGNMENT;
}

static void *append(hri_cpu_queue *queue, hri_cpu_task_fn *run, size_t size) {
    task *added = (task *)(queue->ring + queue->tail);
    *added = (task){run, size};
    queue->tail += size;
    queue->pushed++;
    pthread_cond_signal(&queue->has_work);
    return added + 1;
}

/* The legacy queue and the blocking ones wait for each other. These walk the queues that `queue`
 * must wait for now. */
static hri_cpu_queue *next_rival(const hri_cpu_queue *queue, hri_cpu_queue *previous) {
    hri_cpu_queue *rival = previous ? previous->next : queues;
    if (queue != legacy) rival = queue->is_blocking && !previous ? legacy : NULL;
    while (rival && (rival == queue || !rival->is_blocking || rival->finished == rival->pushed))
        rival = queue == legacy ? rival->next : NULL;
    return rival;
}

/* Makes room for `size` bytes, behind the waits that the default stream's rule asks for. */
static hr_status prepare(hri_cpu_queue *queue, size_t size) {
    const size_t wait_size = task_size(sizeof(hri_cpu_point));
    hri_wait wait = {0};
    for (;;) {
        size_t needed = size;
        for (hri_cpu_queue *rival = NULL; (rival = next_rival(queue, rival));)
            needed += wait_size;
        if (!needed) return HR_OK;
        if (!queue->ring) HRI_TRY(start(queue));
        if (fits(queue, needed)) break;
        if (!wait.start) wait = hri_wait_begin(HR_FOREVER);
        HRI_TRY(hri_wait_on(&wait, &progress, &hri_cpu_lock));
    }
    for (hri_cpu_queue *rival = NULL; (rival = next_rival(queue, rival));)
        *(hri_cpu_point *)append(queue, NULL, wait_size) =
            (hri_cpu_point){hri_retain(rival), rival->pushed};
    return HR_OK;
}

/* The calling thread's last task, and whether an interrupt ended its last wait. */
static _Thread_local struct {
    const hri_cpu_queue *queue;
    uint64_t number;
    task *task;
    bool is_interrupted;
} own;

hr_status hri_cpu_queue_push(hri_cpu_queue *queue, hri_cpu_task_fn *run, size_t payload_size,
                             void **payload) {
    const size_t size = task_size(payload_size);
    HRI_TRY(prepare(queue, size));
    *payload = append(queue, run, size);
    own.queue = queue;
    own.number = queue->pushed;
    own.task = (task *)*payload - 1;
    return HR_OK;
}

hr_status hri_cpu_queue_push_wait(hri_cpu_queue *queue, hri_cpu_point point) {
    if (point.queue == queue || (is_past(point) && !fault_before(point))) return HR_OK;
    void *payload;
    hri_retain(point.queue);
    const hr_status status = hri_cpu_queue_push(queue, NULL, sizeof point, &payload);
    if (status == HR_OK)
        *(hri_cpu_point *)payload = point;
    else
        hri_release(point.queue);
    return status;
}

hr_status hri_cpu_queue_end(hri_cpu_queue *queue, hri_cpu_point *point) {
    HRI_TRY(prepare(queue, 0));
    /* After a recovery, the end must not be among the spoilt tasks. */
    const bool is_clear = queue->finished == queue->pushed && !is_failing(queue);
    *point = (hri_cpu_point){is_clear ? NULL : queue, queue->pushed};
    return HR_OK;
}

static hr_status await_point(hri_cpu_point point, hri_wait *wait) {
    hr_status status = HR_OK;
    hri_retain(point.queue);
    while (status == HR_OK && !is_past(point))
        status = hri_wait_on(wait, &progress, &hri_cpu_lock);
    own.is_interrupted = status == HR_ERROR_INTERRUPTED;
    const fault *cause = status == HR_OK ? fault_before(point) : NULL;
    if (cause) status = hri_error_raise(&cause->error);
    hri_release(point.queue);
    return status;
}

hr_status hri_cpu_point_sync(hri_cpu_point point, uint64_t timeout) {
    if (!timeout && !is_past(point)) return HR_ERROR_TIMEOUT;
    hri_wait wait = hri_wait_begin(timeout);
    return await_point(point, &wait);
}

/* Each sync that is waiting hears of the fault, so the last of them ends it. */
static void recover(hri_cpu_queue *queue) {
    if (!is_failing(queue) || queue->syncs_waiting) return;
    queue->fault->is_reported = true;
    queue->recovered = queue->finished;
}

hr_status hri_cpu_queue_sync(hri_cpu_queue *queue, uint64_t timeout) {
    hri_cpu_point end;
    hr_status status = hri_cpu_queue_end(queue, &end);
    own.is_interrupted = status == HR_ERROR_INTERRUPTED;
    HRI_TRY(status);
    queue->syncs_waiting++;
    status = hri_cpu_point_sync(end, timeout);
    queue->syncs_waiting--;
    if (is_past(end) && fault_before(end) && status != HR_ERROR_INTERRUPTED) recover(queue);
    return status;
}

static const task *oldest_of(const hri_cpu_queue *queue) {
    return queue->finished < queue->pushed ? (const task *)(queue->ring + queue->head) : NULL;
}

bool hri_cpu_holds_up(const void *payload,
                      bool (*matches)(hri_cpu_task_fn *run, const void *payload, uintptr_t key),
                      uintptr_t key) {
    for (const hri_cpu_queue *queue = queues; queue; queue = queue->next) {
        const task *first = oldest_of(queue), *cause = first;
        while (cause && !cause->run && !is_past(*(const hri_cpu_point *)(cause + 1)))
            cause = oldest_of(((const hri_cpu_point *)(cause + 1))->queue);
        if (cause == first || !cause || cause + 1 != payload) continue;
        size_t at = queue->head;
        for (uint64_t left = queue->pushed - queue->finished; left; left--) {
            const task *each = (const task *)(queue->ring + at);
            if (matches(each->run, each + 1, key)) return true;
            at = at + each->size == queue->wrap ? 0 : at + each->size;
        }
    }
    return false;
}

static hr_status skip(void *payload, const atomic_bool *stop) {
    (void)payload, (void)stop;
    return HR_OK;
}

/* After an interrupt, the thread's last task is dropped or stopped, as a kernel may never end. All
 * other work goes on. */
void hri_cpu_queue_abandon(hri_cpu_queue *queue) {
    const bool cancels = own.is_interrupted && own.queue == queue;
    const hri_cpu_point end = {queue, cancels ? own.number : queue->pushed};
    if (cancels && own.number > queue->finished + 1) {
        own.task->run = skip;
        return;
    }
    const bool stops = cancels && !is_past(end);
    if (stops) {
        queue->abandoned = own.number;
        queue->stop = true;
    }
    while (!is_past(end))
        hri_cond_wait(&progress, &hri_cpu_lock, HRI_NEVER);
    if (stops) recover(queue);
}

static hr_status sync_all(hri_wait *wait) {
    HRI_VECTOR(hri_cpu_point) ends = {0};
    hr_status status = HR_OK;
    for (hri_cpu_queue *queue = queues; queue && status == HR_OK; queue = queue->next) {
        if (queue->finished == queue->pushed) continue;
        status = HRI_PUSH(&ends, (hri_cpu_point){queue, queue->pushed});
        if (status == HR_OK) hri_retain(queue);
    }
    for (size_t i = 0; i < ends.count; i++) {
        while (status == HR_OK && !is_past(ends.items[i]))
            status = hri_wait_on(wait, &progress, &hri_cpu_lock);
        hri_release(ends.items[i].queue);
    }
    free(ends.items);
    HRI_TRY(status);
    if (unreported && !unreported->is_reported) {
        status = hri_error_raise(&unreported->error);
        unreported->is_reported = true;
    }
    /* A second fault stays on its queue for the next sync, unless this one has reported none. */
    for (hri_cpu_queue *queue = queues; queue; queue = queue->next) {
        if (!is_failing(queue) || (!queue->fault->is_reported && status != HR_OK)) continue;
        if (!queue->fault->is_reported) status = hri_error_raise(&queue->fault->error);
        recover(queue);
    }
    return status;
}

hr_status hri_cpu_queues_sync(uint64_t timeout) {
    hri_wait wait = hri_wait_begin(timeout);
    hri_take(&hri_cpu_lock);
    const hr_status status = sync_all(&wait);
    hri_drop(&hri_cpu_lock);
    return status;
}
