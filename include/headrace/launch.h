/* Launching a kernel:
 *
 *     hr_launch(stream, saxpy, HR_LAUNCH(.threads = HR_DIM(n)), HR_ARGS(2.0f, x, y, n));
 */
#ifndef HEADRACE_LAUNCH_H
#define HEADRACE_LAUNCH_H

#include <headrace/arguments.h>

HR_BEGIN_DECLS

/* One to three sizes, from HR_DIM. All zeros means "not given"; a size of 0 makes an empty launch.
 * The rank comes last, so that `.grid = 2` or `.grid = {2, 2}` leaves it 0 and is refused. */
typedef struct hr_dim {
    int64_t sizes[3];
    int64_t rank;
} hr_dim;

static inline hr_dim hr_dim_make(int rank, int64_t x, int64_t y, int64_t z) {
    hr_dim dim = {{x, y, z}, rank};
    return dim;
}

/* HR_DIM(x), HR_DIM(x, y) or HR_DIM(x, y, z). */
#define HR_DIM(...) HR_PRIVATE_DIM(HR_PRIVATE_COUNT(__VA_ARGS__), __VA_ARGS__, 1, 1, 1)
#define HR_PRIVATE_DIM(rank, x, y, z, ...) \
    hr_dim_make(rank, (int64_t)(x), (int64_t)(y), (int64_t)(z))

enum {
    HR_LAUNCH_COOPERATIVE = 1,  /* all blocks run at once, so the grid can sync */
    HR_LAUNCH_PROGRAMMATIC = 2, /* may overlap the end of the kernel before it (sm_90 and later) */
    HR_LAUNCH_SPREAD = 4,       /* a hint to put a cluster's blocks on different multiprocessors */
    HR_LAUNCH_BALANCE = 8       /* or to put them wherever there is room */
};

/* A flag that gives one launch a priority, from 0 to -100, in place of its stream's. */
#define HR_LAUNCH_PRIORITY(priority) ((uint32_t)(1 - (priority)) << 8)

/* Give `grid` and `block`, or `threads`. */
typedef struct hr_launch_config {
    uint32_t size;  /* sizeof(hr_launch_config) */
    uint32_t flags; /* HR_LAUNCH_* */
    hr_dim grid;    /* in blocks or, if `cluster` is given, in clusters */
    hr_dim block;
    hr_dim threads; /* at least so many, in whole blocks, whose size is picked if absent */
    hr_dim cluster;
    uint64_t shmem_size; /* dynamic shared memory; past 48 KiB it is opted in to */
} hr_launch_config;

/* Checks the arguments against the kernel's signature, orders the streams and queues the kernel.
 * Nothing is queued if a check fails, and nothing is allocated.
 *
 * A NULL stream is the one that hr_stream_for picks. The call blocks until the kernel has finished
 * if an argument is in pageable host memory that is not HR_TENSOR_ORDERED, or is HR_TENSOR_BARE and
 * its parameter not volatile. It also blocks while the kernel is compiled and loaded on its first
 * use on a device, or a template's on its first with these types.
 */
HR_API hr_status hr_launch(hr_stream *stream, hr_kernel *kernel, const hr_launch_config *config,
                           hr_args args);

/* Makes all of a launch's checks for `device`, and queues nothing. No array's memory is touched, so
 * a tensor may have any aligned address. It blocks as a kernel's first use does. */
HR_API hr_status hr_launch_check(hr_device *device, hr_kernel *kernel,
                                 const hr_launch_config *config, hr_args args);

/* The stream of the first argument that has one: a tensor's producer stream, or a buffer's stream.
 * Else the default stream of the first argument's device that has one, or of the current device.
 * The caller releases it. */
HR_API hr_status hr_stream_for(hr_args args, hr_stream **stream);

/* The same for a copy between tensors or buffers: the source's stream if that is device memory, and
 * else the target's. */
HR_API hr_status hr_stream_for_copy(hr_arg target, hr_arg source, hr_stream **stream);

/* The same for a copy to a new array on `device`: the source's stream if it is one of that device,
 * and else the device's default stream. */
HR_API hr_status hr_stream_for_upload(hr_device *device, const hr_tensor *source,
                                      hr_stream **stream);

/* The same for a copy to the host. It first blocks until the tensor's pending work is done, as an
 * interrupt cannot end the wait inside a small copy. */
HR_API hr_status hr_stream_for_read(const hr_tensor *tensor, hr_stream **stream);

HR_END_DECLS

/* A config that lasts for the call. C++ wants the fields in their order above. */
#ifdef __cplusplus
template <class T> const T *hr_private_address(const T &value) {
    return &value;
}
#define HR_LAUNCH(...) \
    hr_private_address(hr_launch_config{.size = sizeof(hr_launch_config), __VA_ARGS__})
#else
#define HR_LAUNCH(...) (&(const hr_launch_config){.size = sizeof(hr_launch_config), __VA_ARGS__})
#endif

#endif
