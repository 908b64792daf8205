/* Descriptors, as bytes. They last no longer than their process, so only this VERSION is read. */
#include <stddef.h>

#include "base/bytes.h"
#include "core/device/share.h"

#define MAGIC "\x89HRshare"

enum { VERSION = 1 };

typedef struct wire {
    char magic[8];
    uint32_t version;
    uint16_t kind, is_cpu;
    unsigned char device[16];
    hri_share_name name;
    hri_ipc_handle handle;
    uint64_t detail, offset, size;
    uint64_t unused[4];
    hri_digest seal;
} wire;

_Static_assert(sizeof(wire) == sizeof(hr_ipc_descriptor), "it has no padding, and fills one");

static hri_digest seal_of(const wire *form) {
    return hri_hash(form, offsetof(wire, seal));
}

void hri_share_describe(hri_share_kind kind, const hri_description *description,
                        hr_ipc_descriptor *descriptor) {
    const hri_share *share = &description->share;
    wire form = {.version = VERSION,
                 .kind = (uint16_t)kind,
                 .is_cpu = share->device->is_cpu,
                 .name = share->name,
                 .handle = share->handle,
                 .detail = share->detail,
                 .offset = description->offset,
                 .size = description->size};
    memcpy(form.magic, MAGIC, sizeof form.magic);
    memcpy(form.device, share->device->facts.uuid, sizeof form.device);
    form.seal = seal_of(&form);
    memcpy(descriptor, &form, sizeof form);
}

/* Processes may number their GPUs differently. */
static hr_status find_device(const wire *form, hr_device **device) {
    if (form->is_cpu) return hr_device_open("cpu", device);
    for (int index = 0; hri_device_of_gpu(index, device) == HR_OK; index++)
        if (memcmp((*device)->facts.uuid, form->device, sizeof form->device) == 0) return HR_OK;
    return hri_fail(HR_ERROR_INVALID,
                    "the IPC descriptor is of a GPU that this process cannot see; "
                    "check the machine, and CUDA_VISIBLE_DEVICES");
}

hr_status hri_share_read(hri_share_kind kind, const void *bytes, size_t size,
                         hri_description *description) {
    wire form;
    HRI_TRY(hri_check_process());
    if (size != sizeof form)
        return hri_fail(HR_ERROR_INVALID, "an IPC descriptor has %zu bytes, not %zu; send it whole",
                        sizeof form, size);
    memcpy(&form, bytes, sizeof form);
    if (memcmp(form.magic, MAGIC, sizeof form.magic) == 0 && form.version != VERSION)
        return hri_fail(HR_ERROR_UNSUPPORTED, "the IPC descriptor is from another release of "
                                              "Headrace; use the same in both processes");
    if (!hri_digest_equal(form.seal, seal_of(&form)))
        return hri_fail(HR_ERROR_INVALID, "the IPC descriptor is damaged, or is not Headrace's");
    if (form.kind != kind)
        return hri_fail(HR_ERROR_TYPE, "the IPC descriptor is of %s",
                        kind == HRI_SHARED_BUFFER ? "an event, not of a buffer"
                                                  : "a buffer, not of an event");
    *description =
        (hri_description){{form.name, form.handle, .detail = form.detail}, form.offset, form.size};
    return find_device(&form, &description->share.device);
}
