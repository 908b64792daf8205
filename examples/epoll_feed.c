/* Uneven jobs from an epoll loop: each goes to whichever stream has finished first. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <headrace/headrace.h>

enum { STREAMS = 4, JOBS = 64, TIMEOUT_MILLISECONDS = 30000 };

static const char source[] = "__global__ void add_up(volatile long long *sum, int n) {\n"
                             "    *sum = 0;\n"
                             "    for (int i = 1; i <= n; i++) *sum = *sum + i;\n"
                             "}\n";

static hr_stream *streams[STREAMS];
static int job_on[STREAMS];
static hr_completion_queue *queue;
static hr_kernel *add_up;
static hr_buffer *sums;

static void check(hr_status status) {
    if (status == HR_OK) return;
    fprintf(stderr, "%s\n", hr_error_message());
    exit(1);
}

static int size_of(int job) {
    return job % 9 == 0 ? 5000 : 50;
}

static void start(uint64_t lane, int job) {
    hr_buffer *sum;
    job_on[lane] = job;
    check(hr_buffer_slice(sums, (size_t)job * sizeof(long long), sizeof(long long), &sum));
    check(hr_launch(streams[lane], add_up, HR_LAUNCH(.grid = HR_DIM(1), .block = HR_DIM(1)),
                    HR_ARGS(sum, size_of(job))));
    hr_buffer_release(sum);
    check(hr_completion_queue_add_stream(queue, streams[lane], lane));
}

/* Gives the number of right results. */
static int serve(void) {
    const int loop = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    int started = 0, finished = 0, right = 0;
    epoll_ctl(loop, EPOLL_CTL_ADD, hr_completion_queue_descriptor(queue), &event);
    for (; started < STREAMS; started++)
        start((uint64_t)started, started);
    while (finished < JOBS && epoll_wait(loop, &event, 1, TIMEOUT_MILLISECONDS) == 1) {
        hr_completion done[STREAMS];
        size_t count;
        check(hr_completion_queue_take(queue, 0, done, STREAMS, &count));
        for (size_t i = 0; i < count; i++, finished++) {
            check(done[i].status);
            const int job = job_on[done[i].tag];
            const long long n = size_of(job);
            right += ((const long long *)hr_buffer_native(sums))[job] == n * (n + 1) / 2;
            if (started < JOBS) start(done[i].tag, started++);
        }
    }
    close(loop);
    return right;
}

int main(void) {
    hr_device *device;
    hr_module *module;
    hr_resource *pinned;
    check(hr_device_open(NULL, &device));
    check(hr_compile(device, source, NULL, &module));
    check(hr_module_get_kernel(module, "add_up", NULL, &add_up));
    for (int i = 0; i < STREAMS; i++)
        check(hr_stream_create(device, NULL, &streams[i]));
    check(hr_resource_default(device, HR_MEMORY_PINNED, &pinned));
    check(hr_buffer_allocate(streams[0], JOBS * sizeof(long long), pinned, &sums));
    check(hr_completion_queue_create(&queue));

    const int right = serve();
    printf("epoll, on %s: %d of %d results are right\n", hr_device_name(device), right, JOBS);

    hr_completion_queue_release(queue);
    hr_buffer_release(sums);
    for (int i = 0; i < STREAMS; i++)
        hr_stream_release(streams[i]);
    hr_kernel_release(add_up);
    hr_module_release(module);
    hr_device_release(device);
    return right != JOBS;
}
