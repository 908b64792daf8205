/* The counts of a resource that has no pool. */
#include "core/memory/resource.h"

hr_status hri_resource_count_in(hr_resource *resource, size_t size) {
    hr_memory_counts *counts = &resource->counts;
    const uint64_t limit = resource->options.max_size;
    hri_take(&resource->lock);
    const bool fits = !limit || size <= limit - counts->reserved;
    if (fits) {
        counts->used += size;
        counts->reserved += size;
        if (counts->used > counts->used_peak) counts->used_peak = counts->used;
        if (counts->reserved > counts->reserved_peak) counts->reserved_peak = counts->reserved;
    }
    hri_drop(&resource->lock);
    return fits ? HR_OK : hri_fail(HR_ERROR_OUT_OF_MEMORY, "the resource is full");
}

void hri_resource_count_out(hr_resource *resource, size_t used, size_t reserved) {
    hri_take(&resource->lock);
    resource->counts.used -= used;
    resource->counts.reserved -= reserved;
    hri_drop(&resource->lock);
}
