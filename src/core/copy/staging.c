/* Copies between pageable and device memory, through pinned chunks on several threads. The driver
 * does the same on one thread, whose memcpy is then the limit.
 *
 * Each worker has a stream and two chunks, so that the device moves one while the host fills or
 * empties the other. Workers are made when a copy first needs them, and kept. */
#include "base/alloc.h"
#include "base/os.h"
#include "core/copy/plan.h"

enum { MOST_WORKERS = 16 };
#define CHUNK_SIZE ((size_t)2 << 20) /* so 64 MiB in all, for each device */
#define SMALLEST_PIECE ((size_t)512 << 10)

typedef struct worker {
    hr_stream *stream;
    void *chunks; /* two */
    struct job *job;
    pthread_t thread;
    hri_error error;
} worker;

typedef struct hri_staging {
    hri_lock lock; /* one copy at a time: it has all the bandwidth that there is */
    worker workers[MOST_WORKERS];
} staging;

typedef struct job {
    const hri_copy_plan *plan;
    int host_side;
    size_t piece;
    atomic_size_t next_offset;
    atomic_bool has_failed;
} job;

/* A chunk in flight. */
typedef struct flight {
    char *chunk;
    size_t offset, size;
    hri_fence *fence;
} flight;

static void move_on_host(const job *work, const flight *piece) {
    char *dense[2] = {NULL, NULL};
    dense[!work->host_side] = piece->chunk;
    hri_plan_run(work->plan, piece->offset, piece->size, dense);
}

static hr_status land(const job *work, flight *piece) {
    if (!piece->fence) return HR_OK;
    const hr_status status = hri_fence_sync(piece->fence, HR_FOREVER);
    hri_release(piece->fence);
    piece->fence = NULL;
    if (status == HR_OK && work->host_side == HRI_TARGET) move_on_host(work, piece);
    return status;
}

static hr_status take_off(const job *work, hr_stream *stream, flight *piece) {
    char *ends[2];
    ends[work->host_side] = piece->chunk;
    ends[!work->host_side] = work->plan->data[!work->host_side] + piece->offset;
    if (work->host_side == HRI_SOURCE) move_on_host(work, piece);
    const hri_operation op = {HR_NODE_COPY,
                              .copy = {ends[0], ends[1], piece->size, .rows = 1, .slices = 1}};
    HRI_TRY(hri_submit_internal(stream->device, stream->native, &op));
    return hri_fence_record(stream->device, stream->native, &piece->fence);
}

static void *run_worker(void *data) {
    worker *self = data;
    job *work = self->job;
    flight pieces[2] = {{.chunk = self->chunks}, {.chunk = (char *)self->chunks + CHUNK_SIZE}};
    hr_status status = HR_OK;
    size_t turn = 0;
    for (; status == HR_OK && !work->has_failed; turn++) {
        flight *piece = &pieces[turn % 2];
        status = land(work, piece);
        piece->offset = atomic_fetch_add(&work->next_offset, work->piece);
        if (status != HR_OK || piece->offset >= work->plan->size) break;
        const size_t left = work->plan->size - piece->offset;
        piece->size = left < work->piece ? left : work->piece;
        status = take_off(work, self->stream, piece);
    }
    for (size_t i = 0; i < 2 && status == HR_OK; i++)
        status = land(work, &pieces[(turn + i) % 2]);
    hri_error_save(&self->error, status);
    if (status != HR_OK) {
        work->has_failed = true;
        self->stream->device->backend.stream->abandon(self->stream->device->handle,
                                                      self->stream->native);
        hri_release(pieces[0].fence);
        hri_release(pieces[1].fence);
    }
    return NULL;
}

static hr_status open_worker(hr_device *device, worker *self, job *work) {
    if (!self->stream) HRI_TRY(hr_stream_create(device, NULL, &self->stream));
    if (!self->chunks)
        HRI_TRY(
            HRI_CALL(device, memory->allocate, HR_MEMORY_PINNED, 2 * CHUNK_SIZE, &self->chunks));
    self->job = work;
    return HR_OK;
}

static hr_status run_job(hr_device *device, staging *self, const hri_copy_plan *plan,
                         int host_side) {
    size_t workers = plan->size / (2 * SMALLEST_PIECE);
    if (workers > MOST_WORKERS) workers = MOST_WORKERS;
    if (workers > 1 && workers > hri_core_count()) workers = hri_core_count();
    if (!workers) workers = 1;
    size_t piece = plan->size / (4 * workers) / SMALLEST_PIECE * SMALLEST_PIECE;
    piece = piece < SMALLEST_PIECE ? SMALLEST_PIECE : piece > CHUNK_SIZE ? CHUNK_SIZE : piece;
    job work = {.plan = plan, .host_side = host_side, .piece = piece};

    /* The caller is the first worker. A further one that cannot start only makes the copy slower.
     */
    HRI_TRY(open_worker(device, &self->workers[0], &work));
    size_t started = 1;
    for (; started < workers; started++) {
        worker *each = &self->workers[started];
        if (open_worker(device, each, &work) != HR_OK ||
            hri_thread_start(&each->thread, "headrace-copy", run_worker, each) != HR_OK)
            break;
    }
    run_worker(&self->workers[0]);
    for (size_t i = 1; i < started; i++)
        pthread_join(self->workers[i].thread, NULL);
    for (size_t i = 0; i < started; i++)
        HRI_TRY(hri_error_raise(&self->workers[i].error));
    return HR_OK;
}

hr_status hri_copy_staged(hr_device *device, const hri_copy_plan *plan, int host_side) {
    staging *self = device->staging;
    if (!self) {
        staging *made = HRI_NEW(staging);
        if (!made) return HR_ERROR_OUT_OF_MEMORY;
        made->lock.rank = HRI_RANK_STAGING;
        if (atomic_compare_exchange_strong(&device->staging, &self, made))
            self = made;
        else
            free(made);
    }
    hri_take(&self->lock);
    const hr_status status = run_job(device, self, plan, host_side);
    hri_drop(&self->lock);
    return status;
}
