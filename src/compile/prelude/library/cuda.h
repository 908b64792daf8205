/* The types of the driver API that a kernel can use. */
#pragma once

#include <stdint.h>

#define CUDA_VERSION CUDART_VERSION

typedef uint32_t cuuint32_t;
typedef uint64_t cuuint64_t;
typedef unsigned long long CUdeviceptr;

typedef struct __attribute__((__aligned__(CUDA_VERSION < 13000 ? 64 : 128))) CUtensorMap_st {
    cuuint64_t opaque[16];
} CUtensorMap;
