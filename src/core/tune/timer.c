#include "core/tune/timer.h"

#include <headrace/copy.h>
#include <headrace/event.h>

#include "base/os.h"

enum { FEWEST_RUNS = 5, MOST_RUNS = 512 };
#define WARM_UP (25 * HRI_MILLISECOND)
#define BUDGET (100 * HRI_MILLISECOND)

hr_status hri_timer_begin(hri_timer *timer, hr_stream *stream, hr_args args) {
    timer->stream = hr_stream_retain(stream);
    if (!stream) HRI_TRY(hr_stream_for(args, &timer->stream));
    bool is_capturing;
    HRI_TRY(hr_stream_is_capturing(timer->stream, &is_capturing));
    if (!is_capturing) return HR_OK;
    return hri_fail(HR_ERROR_STATE, "timing and tuning must run the work, which a graph capture "
                                    "cannot do; make the same call once before the capture");
}

static void release_all(void *data) {
    hri_timer *timer = data;
    for (size_t i = 0; i < HRI_TIMER_BATCH; i++) {
        hr_event_release(timer->events[i][0]);
        hr_event_release(timer->events[i][1]);
    }
    hr_buffer_release(timer->flood);
    hr_stream_release(timer->stream);
}

void hri_timer_free(hri_timer *timer) {
    hri_keeping_message(release_all, timer);
}

/* This also keeps the device busy while the host queues the run, so that its time is not counted.
 */
static hr_status flood_cache(hri_timer *timer) {
    hr_device *device = timer->stream->device;
    int size;
    if (device->is_cpu) return HR_OK;
    if (!timer->flood) {
        HRI_TRY(hr_device_get_property(device, "l2_cache_size", &size));
        HRI_TRY(hr_buffer_allocate(timer->stream, 2 * (size_t)size, NULL, &timer->flood));
    }
    return hr_buffer_fill(timer->stream, timer->flood, &(uint32_t){0}, 4);
}

static hr_status mark(hri_timer *timer, hr_event **event) {
    const hr_event_options timing = {sizeof timing, HR_EVENT_TIMING};
    if (!*event) HRI_TRY(hr_event_create(timer->stream->device, &timing, event));
    return hr_event_record(*event, timer->stream);
}

static hr_status time_on_host(hr_device *device, const hri_timed *work, double *seconds) {
    HRI_TRY(hr_device_sync(device, HR_FOREVER));
    const uint64_t start = hri_now();
    HRI_TRY(work->function(work->data));
    HRI_TRY(hr_device_sync(device, HR_FOREVER));
    *seconds = (double)(hri_now() - start) * 1e-9;
    return HR_OK;
}

hr_status hri_timer_run(hri_timer *timer, const hri_timed *work, size_t count, double *seconds) {
    for (size_t i = 0; i < count; i++) {
        if (work->trial) HRI_TRY(hri_trial_reset(work->trial));
        HRI_TRY(flood_cache(timer));
        if (work->function) {
            HRI_TRY(time_on_host(timer->stream->device, work, &seconds[i]));
            continue;
        }
        HRI_TRY(mark(timer, &timer->events[i][0]));
        HRI_TRY(work->trial
                    ? hr_launch(timer->stream, work->kernel, work->config, work->trial->args)
                    : hr_executable_launch(work->executable, timer->stream));
        HRI_TRY(mark(timer, &timer->events[i][1]));
    }
    HRI_TRY(hr_stream_sync(timer->stream, HR_FOREVER));
    for (size_t i = 0; !work->function && i < count; i++) {
        HRI_TRY(hr_event_elapsed(timer->events[i][0], timer->events[i][1], &seconds[i]));
        seconds[i] *= 1e-3;
    }
    return HR_OK;
}

static int by_value(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double hri_quantile(double *seconds, size_t count, double share) {
    qsort(seconds, count, sizeof *seconds, by_value);
    return seconds[(size_t)((double)(count - 1) * share)];
}

static hr_status measure(hri_timer *timer, const hri_timed *work, hr_timing *timing) {
    double seconds[MOST_RUNS];
    HRI_TRY(hri_timer_run(timer, work, 1, seconds));
    const size_t batch = seconds[0] * HRI_TIMER_BATCH * 1e9 < WARM_UP ? HRI_TIMER_BATCH : 1;
    for (const uint64_t end = hri_deadline(WARM_UP); hri_now() < end;)
        HRI_TRY(hri_timer_run(timer, work, batch, seconds));
    size_t count = 0;
    for (const uint64_t end = hri_deadline(BUDGET);
         count < FEWEST_RUNS || (count < MOST_RUNS && hri_now() < end); count += batch)
        HRI_TRY(hri_timer_run(timer, work, batch, &seconds[count]));
    *timing = (hr_timing){hri_quantile(seconds, count, 0.5),
                          hri_quantile(seconds, count, 0.75) - hri_quantile(seconds, count, 0.25),
                          count, work->trial ? work->trial->bytes : 0};
    return HR_OK;
}

hr_status hr_benchmark(hr_stream *stream, hr_kernel *kernel, const hr_launch_config *config,
                       hr_args args, hr_timing *timing) {
    HRI_REQUIRE(timing);
    hri_timer timer = {0};
    hr_status status = hri_timer_begin(&timer, stream, args);
    hri_trial trial = {timer.stream, .given = args};
    if (status == HR_OK) status = hri_trial_admit(&trial, kernel, config);
    if (status == HR_OK) status = hri_trial_begin(&trial);
    if (status == HR_OK)
        status = measure(&timer, &(hri_timed){&trial, kernel, .config = config}, timing);
    hri_trial_free(&trial);
    hri_timer_free(&timer);
    return status;
}

static hr_status benchmark_on(hr_stream *stream, hri_timed work, hr_timing *timing) {
    HRI_REQUIRE(timing);
    hri_timer timer = {0};
    hr_status status = hri_timer_begin(&timer, stream, HR_NO_ARGS);
    if (status == HR_OK) status = measure(&timer, &work, timing);
    hri_timer_free(&timer);
    return status;
}

hr_status hr_benchmark_executable(hr_stream *stream, hr_executable *executable, hr_timing *timing) {
    HRI_REQUIRE(executable);
    return benchmark_on(stream ? stream : hri_default_stream(hr_executable_device(executable)),
                        (hri_timed){.executable = executable}, timing);
}

hr_status hr_benchmark_function(hr_device *device, hr_status (*run)(void *data), void *data,
                                hr_timing *timing) {
    HRI_REQUIRE(device);
    HRI_REQUIRE(run);
    return benchmark_on(hri_default_stream(device), (hri_timed){.function = run, .data = data},
                        timing);
}
