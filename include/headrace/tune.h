/* Timing work, and choosing the fastest of several launches.
 *
 * All of these calls block, and refuse a stream that is capturing. A NULL stream is the one that
 * hr_stream_for picks. A kernel runs on copies of the arrays that it writes, so the caller's do not
 * change. One that may write memory which cannot be copied is refused. */
#ifndef HEADRACE_TUNE_H
#define HEADRACE_TUNE_H

#include <headrace/graph_executable.h>
#include <headrace/launch.h>

HR_BEGIN_DECLS

/* Each run comes after a warm-up, and starts with a cold L2 cache. */
typedef struct hr_timing {
    double median, spread; /* in seconds; the second is the interquartile range */
    uint64_t runs;
    uint64_t bytes; /* of a kernel's arrays, each counted once */
} hr_timing;

HR_API hr_status hr_benchmark(hr_stream *stream, hr_kernel *kernel, const hr_launch_config *config,
                              hr_args args, hr_timing *timing);

/* These two run on the caller's own memory. A function may use any streams of the device, so its
 * time is the host's, from the call until the device is idle. A failure of `run` ends the timing.
 */
HR_API hr_status hr_benchmark_executable(hr_stream *stream, hr_executable *executable,
                                         hr_timing *timing);
HR_API hr_status hr_benchmark_function(hr_device *device, hr_status (*run)(void *data), void *data,
                                       hr_timing *timing);

typedef struct hr_candidate {
    hr_kernel *kernel;
    const hr_launch_config *config;

    /* What hr_tune found. */
    hr_status status; /* why it cannot win, which `message` explains; or HR_OK */
    bool differs;     /* it ran, and its output is not that of the others */
    double time;      /* in seconds, or 0 */
    char message[400];
} hr_candidate;

enum {
    HR_TUNE_RTOL = 1, /* `rtol` is given */
    HR_TUNE_ATOL = 2,
    HR_TUNE_COMPARE_ONLY = 4 /* each candidate runs once */
};

/* Two floating numbers agree if they are within `atol` plus `rtol` times the size of one. By
 * default `rtol` suits the dtype, and `atol` is `rtol` times the mean size of the numbers that
 * differ. */
typedef struct hr_tune_options {
    uint32_t size;  /* sizeof(hr_tune_options) */
    uint32_t flags; /* HR_TUNE_* */
    double rtol, atol;
} hr_tune_options;

/* Finds the fastest candidate for these arguments, within the largest group whose outputs agree. Of
 * equal groups, that of the earliest candidate counts. If no candidate runs, the call fails as the
 * first one did. With no candidates, it only checks the stream. */
HR_API hr_status hr_tune(hr_stream *stream, hr_candidate *candidates, size_t count, hr_args args,
                         const hr_tune_options *options, size_t *winner);

HR_END_DECLS

#endif
