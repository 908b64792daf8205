#include "backend/cpu/ptx/ir/lanes.h"

#ifdef PTX_HAS_X86_LANES
#define PTX_LANES hri_ptx_avx2_lanes
#include "backend/cpu/ptx/ir/lanes_template.h"
#endif
