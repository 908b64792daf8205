/* The CPU device's streams: each a ring of tasks that one thread runs in order.
 *
 * Tasks are numbered from 1, so "queue q, up to task n" names a point in time; an event is such a
 * point. One lock, hri_cpu_lock, guards all queues, and is held around every call below that does
 * not say otherwise. No task runs under it. */
#ifndef HRI_CPU_QUEUE_H
#define HRI_CPU_QUEUE_H

#include "base/lock.h"
#include "base/object.h"
#include "base/wait.h"

extern hri_lock hri_cpu_lock;

/* Evaluates `expression`, an hr_status, under the lock. */
#define HRI_CPU_LOCKED(expression)                 \
    __extension__({                                \
        hri_take(&hri_cpu_lock);                   \
        const hr_status hri_status = (expression); \
        hri_drop(&hri_cpu_lock);                   \
        hri_status;                                \
    })

typedef struct hri_cpu_queue hri_cpu_queue;

typedef struct hri_cpu_point {
    hri_cpu_queue *queue; /* NULL for a point that is always past */
    uint64_t task;
} hri_cpu_point;

/* Does a task's work. `stop` turns true if the work is abandoned. After a fault on the queue the
 * task is still called, to let go of what it holds, but with `stop` NULL. */
typedef hr_status hri_cpu_task_fn(void *payload, const atomic_bool *stop);

/* These two take the lock themselves. */
hr_status hri_cpu_queues_open(void);
hr_status hri_cpu_queues_sync(uint64_t timeout);

/* A queue is counted, and its thread holds it until it is closed and has run dry. */
hr_status hri_cpu_queue_create(int priority, bool is_blocking, hri_cpu_queue **queue);
void hri_cpu_queue_close(hri_cpu_queue *queue);

/* The queue of a native handle, default streams included. */
hr_status hri_cpu_queue_of(void *stream, hri_cpu_queue **queue);
void hri_cpu_queue_describe(const hri_cpu_queue *queue, int *priority, bool *is_blocking,
                            uint64_t *identity);

/* Adds a task, and gives room for its payload, which the caller fills before it unlocks. It blocks
 * while the ring is full, and allocates nothing after a queue's first task. */
hr_status hri_cpu_queue_push(hri_cpu_queue *queue, hri_cpu_task_fn *run, size_t payload_size,
                             void **payload);

/* Holds up the queue's later tasks until `point` is past. They inherit a fault before it. */
hr_status hri_cpu_queue_push_wait(hri_cpu_queue *queue, hri_cpu_point point);

/* The point after all that the queue holds. It takes no reference. */
hr_status hri_cpu_queue_end(hri_cpu_queue *queue, hri_cpu_point *point);

/* Blocks until the point is past, and reports a fault before it. */
hr_status hri_cpu_point_sync(hri_cpu_point point, uint64_t timeout);

/* The same for the queue's end; the queue then works again. */
hr_status hri_cpu_queue_sync(hri_cpu_queue *queue, uint64_t timeout);

/* Whether `matches` holds for a task of another queue that waits for the one with this payload,
 * which is running. */
bool hri_cpu_holds_up(const void *payload,
                      bool (*matches)(hri_cpu_task_fn *run, const void *payload, uintptr_t key),
                      uintptr_t key);

/* After an interrupt, drops or stops the thread's last task. Else waits for the queue. */
void hri_cpu_queue_abandon(hri_cpu_queue *queue);

#endif
