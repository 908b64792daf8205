/* A share: the name that an allocation or an event has in all processes. */
#ifndef HRI_CORE_SHARE_H
#define HRI_CORE_SHARE_H

#include <headrace/ipc.h>

#include "core/device/device.h"

typedef enum hri_share_kind { HRI_SHARED_BUFFER = 1, HRI_SHARED_EVENT = 2 } hri_share_kind;

typedef struct hri_share_name {
    uint64_t process[2]; /* random, and the maker's */
    uint64_t serial;
} hri_share_name;

typedef struct hri_share {
    hri_share_name name;
    hri_ipc_handle handle;
    uint64_t detail; /* an allocation's size; an event's flags */
    hr_device *device;
    void *object; /* counted, and not held */
    bool is_imported;
} hri_share;

/* What a descriptor says. Only a buffer has an offset and a size. */
typedef struct hri_description {
    hri_share share;
    uint64_t offset, size;
} hri_description;

void hri_share_describe(hri_share_kind kind, const hri_description *description,
                        hr_ipc_descriptor *descriptor);

/* Checks the bytes, and opens the device that they name. */
hr_status hri_share_read(hri_share_kind kind, const void *bytes, size_t size,
                         hri_description *description);

/* Names and lists a copy of `model`, for an object that this process has made. */
hr_status hri_share_create(const hri_share *model, hri_share **share);

/* A reference to the object that has this name here. If there is none, `open` makes it, and gives
 * the place in it for its share. One thread at a time does that. */
hr_status hri_share_import(const hri_share *wanted,
                           hr_status (*open)(const hri_share *wanted, void *data, void **object,
                                             hri_share ***place),
                           void *data, void **object);

/* For the object's last release. Accepts NULL. */
void hri_share_destroy(hri_share *share);

#endif
