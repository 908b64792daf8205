/* Lets a thread end while its default stream is busy.
 *
 * The driver starts its thread for host functions on demand, and waits for it. Cleaning up after an
 * ending thread can make that demand, under a lock that the new thread needs. Both hang, and so
 * does each later thread that calls the driver (seen with driver 580). So a host function of ours
 * starts that thread first. */
#include "backend/cuda/slots.h"

static void do_nothing(void *data) {
    (void)data;
}

static hr_status start_host_thread(void) {
    CUstream stream;
    HRI_TRY(CU(StreamCreateWithPriority, &stream, CU_STREAM_NON_BLOCKING, 0));
    const hr_status status = CU(LaunchHostFunc, stream, do_nothing, NULL);
    hri_cuda.StreamDestroy(stream);
    return status;
}

hr_status hri_cuda_allow_thread_exit(hri_cuda_device *device) {
    if (atomic_load(&device->threads_may_exit)) return HR_OK;
    HRI_TRY(HRI_CUDA_SCOPED(device, true, start_host_thread()));
    atomic_store(&device->threads_may_exit, true);
    return HR_OK;
}
