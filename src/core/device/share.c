/* The table of this process's shares. */
#include "core/device/share.h"

#include <search.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/lock.h"
#include "base/object.h"
#include "base/os.h"

/* A release takes only the second, so it never waits for an import. */
static hri_lock import_lock = HRI_LOCK(IMPORT);
static hri_lock table_lock = HRI_LOCK(LEAF);
static void *table;
static hri_share_name last_name;

/* A share starts with its name. */
static int compare(const void *a, const void *b) {
    return memcmp(a, b, sizeof(hri_share_name));
}

/* It takes the place of one whose object is on its way out. */
static hr_status list(const hri_share *model, bool needs_name, hri_share **listed) {
    hri_share *share = HRI_NEW(hri_share);
    if (!share) return HR_ERROR_OUT_OF_MEMORY;
    *share = *model;
    hri_take(&table_lock);
    if (needs_name && !last_name.serial && getentropy(last_name.process, sizeof last_name.process))
        last_name = (hri_share_name){{hri_now(), (uint64_t)getpid()}, 0};
    last_name.serial += needs_name;
    if (needs_name) share->name = last_name;
    hri_share **node = (hri_share **)tsearch(share, &table, compare);
    if (node) *listed = *node = share;
    hri_drop(&table_lock);
    if (node) return HR_OK;
    free(share);
    return hri_fail(HR_ERROR_OUT_OF_MEMORY, "out of host memory");
}

hr_status hri_share_create(const hri_share *model, hri_share **share) {
    return list(model, true, share);
}

void hri_share_destroy(hri_share *share) {
    if (!share) return;
    hri_take(&table_lock);
    hri_share *const *node = (hri_share *const *)tfind(share, &table, compare);
    if (node && *node == share) tdelete(share, &table, compare);
    hri_drop(&table_lock);
    free(share);
}

static hr_status find(const hri_share *wanted, void **object) {
    hri_take(&table_lock);
    hri_share *const *node = (hri_share *const *)tfind(wanted, &table, compare);
    *object = node && hri_try_retain((*node)->object) ? (*node)->object : NULL;
    const bool is_ours =
        memcmp(wanted->name.process, last_name.process, sizeof last_name.process) == 0;
    hri_drop(&table_lock);
    if (*object || !is_ours) return HR_OK;
    return hri_fail(HR_ERROR_STATE, "this process made what the IPC descriptor names, and has "
                                    "released it; keep it for as long as it is shared");
}

static hr_status explain(hr_status status) {
    if (status == HR_OK || status == HR_ERROR_OUT_OF_MEMORY || status == HR_ERROR_INTERRUPTED)
        return status;
    return hri_fail_native(HR_ERROR_STATE, hr_error_native_code(),
                           "cannot import the IPC descriptor; the process that made it must be on "
                           "this machine, and keep what it shares until others are done (%s)",
                           hr_error_message());
}

hr_status hri_share_import(const hri_share *wanted,
                           hr_status (*open)(const hri_share *wanted, void *data, void **object,
                                             hri_share ***place),
                           void *data, void **object) {
    hri_share model = *wanted, **place = NULL;
    hri_take(&import_lock);
    hr_status status = find(wanted, &model.object);
    if (status == HR_OK && !model.object) {
        status = explain(open(wanted, data, &model.object, &place));
        model.is_imported = true;
        if (status == HR_OK) status = list(&model, false, place);
    }
    hri_drop(&import_lock);
    if (status == HR_OK)
        *object = model.object;
    else
        hri_release(model.object);
    return status;
}
