/* Device properties and kernel attributes, by CUDA's numbers, which both back ends use. */
#ifndef HRI_BACKEND_ATTRIBUTES_H
#define HRI_BACKEND_ATTRIBUTES_H

typedef enum hri_property {
#define X(name, number, is_flag, cpu_value) HRI_PROPERTY_##name = (number),
#include "backend/properties.def"
#undef X
} hri_property;

/* X(name, CU_FUNC_ATTRIBUTE_ number) */
#define HRI_KERNEL_ATTRIBUTES(X)             \
    X(max_threads_per_block, 0)              \
    X(shared_size_bytes, 1)                  \
    X(const_size_bytes, 2)                   \
    X(local_size_bytes, 3)                   \
    X(num_regs, 4)                           \
    X(ptx_version, 5)                        \
    X(binary_version, 6)                     \
    X(cache_mode_ca, 7)                      \
    X(max_dynamic_shared_size_bytes, 8)      \
    X(preferred_shared_memory_carveout, 9)   \
    X(cluster_size_must_be_set, 10)          \
    X(required_cluster_width, 11)            \
    X(required_cluster_height, 12)           \
    X(required_cluster_depth, 13)            \
    X(non_portable_cluster_size_allowed, 14) \
    X(cluster_scheduling_policy_preference, 15)

typedef enum hri_attribute {
#define X(name, number) HRI_ATTRIBUTE_##name = (number),
    HRI_KERNEL_ATTRIBUTES(X)
#undef X
} hri_attribute;

#endif
