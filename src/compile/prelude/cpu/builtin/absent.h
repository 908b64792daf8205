/* What only a GPU has. These are declared so that a use of one is refused by its name. */
#pragma once

#define __HR_ABSENT(__feature) \
    __attribute__((            \
        __unavailable__("the CPU device has no " __feature "; run this kernel on a GPU")))

#define __HR_ABSENT_FUNCTION(__name, __feature)      \
    template <class __T = int, class... __Arguments> \
    __device__ __T __name(__Arguments...) __HR_ABSENT(__feature);

typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t;
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };

#define __HR_ABSENT_SHAPE(__shape)                        \
    __HR_ABSENT_FUNCTION(tex##__shape, "textures")        \
    __HR_ABSENT_FUNCTION(tex##__shape##Lod, "textures")   \
    __HR_ABSENT_FUNCTION(tex##__shape##Grad, "textures")  \
    __HR_ABSENT_FUNCTION(surf##__shape##read, "surfaces") \
    __HR_ABSENT_FUNCTION(surf##__shape##write, "surfaces")

__HR_ABSENT_SHAPE(1D)
__HR_ABSENT_SHAPE(2D)
__HR_ABSENT_SHAPE(3D)
__HR_ABSENT_SHAPE(1DLayered)
__HR_ABSENT_SHAPE(2DLayered)
__HR_ABSENT_SHAPE(Cubemap)
__HR_ABSENT_SHAPE(CubemapLayered)
__HR_ABSENT_FUNCTION(tex1Dfetch, "textures")
__HR_ABSENT_FUNCTION(tex2Dgather, "textures")

#define __cluster_dims__(...) \
    _Pragma("GCC error \"the CPU device has no thread block clusters; run this kernel on a GPU\"")

__HR_ABSENT_FUNCTION(__clusterDim, "thread block clusters")
__HR_ABSENT_FUNCTION(__clusterIdx, "thread block clusters")
__HR_ABSENT_FUNCTION(__clusterRelativeBlockRank, "thread block clusters")
__HR_ABSENT_FUNCTION(__cluster_barrier_arrive, "thread block clusters")
__HR_ABSENT_FUNCTION(__cluster_barrier_wait, "thread block clusters")
__HR_ABSENT_FUNCTION(__cluster_map_shared_rank, "thread block clusters")
