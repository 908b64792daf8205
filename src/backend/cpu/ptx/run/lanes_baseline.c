/* The loops for any processor, and the choice among all of them. */
#define PTX_LANES hri_ptx_baseline_lanes
#include "backend/cpu/ptx/ir/lanes_template.h"

unsigned hri_ptx_vector_limit = 512;

const ptx_lanes *hri_ptx_choose_lanes(void) {
#ifdef PTX_HAS_X86_LANES
    if (hri_ptx_vector_limit >= 512 && __builtin_cpu_supports("avx512f") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw"))
        return &hri_ptx_avx512_lanes;
    if (hri_ptx_vector_limit >= 256 && __builtin_cpu_supports("avx2") &&
        __builtin_cpu_supports("fma"))
        return &hri_ptx_avx2_lanes;
#endif
    return &hri_ptx_baseline_lanes;
}
