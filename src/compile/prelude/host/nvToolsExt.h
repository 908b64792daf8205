/* NVTX, by its name in CUDA 12. */
#pragma once

#include "nvtx3/nvToolsExt.h"
