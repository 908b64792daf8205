/* Passing events between processes. */
#include "core/device/share.h"
#include "core/order/event.h"
#include <headrace/ipc.h>

hr_status hr_event_export_ipc(hr_event *event, hr_ipc_descriptor *descriptor) {
    HRI_REQUIRE(event);
    HRI_REQUIRE(descriptor);
    HRI_TRY(hri_check_process());
    if (!event->share)
        return hri_fail(HR_ERROR_STATE,
                        "this event cannot be shared; create it with ipc_enabled (HR_EVENT_IPC)");
    hri_share_describe(HRI_SHARED_EVENT, &(hri_description){.share = *event->share}, descriptor);
    return HR_OK;
}

static hr_status open_event(const hri_share *wanted, void *unused, void **object,
                            hri_share ***place) {
    (void)unused;
    void *native = NULL;
    hr_event *event = hri_event_new(wanted->device, (uint32_t)wanted->detail);
    if (!event) return HR_ERROR_OUT_OF_MEMORY;
    *object = event;
    *place = &event->share;
    HRI_TRY(HRI_CALL(wanted->device, ipc->open_event, &wanted->handle, &native));
    event->native = native;
    return HR_OK;
}

hr_status hr_event_import_ipc(const void *descriptor, size_t size, hr_event **event) {
    HRI_REQUIRE(descriptor);
    HRI_REQUIRE(event);
    hri_description read;
    HRI_TRY(hri_share_read(HRI_SHARED_EVENT, descriptor, size, &read));
    return hri_share_import(&read.share, open_event, NULL, (void **)event);
}
