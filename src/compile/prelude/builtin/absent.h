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

/* clang turns <<< >>> into a call of one of these, by its version and the toolkit's. */
#define __HR_ABSENT_LAUNCH(__name)                                                      \
    extern "C" __host__ __device__ int __name(dim3, dim3, size_t = 0, void * = nullptr) \
        __HR_ABSENT("dynamic parallelism");

__HR_ABSENT_LAUNCH(cudaConfigureCall)
__HR_ABSENT_LAUNCH(__cudaPushCallConfiguration)
extern "C" __device__ int cudaLaunchDevice(void *, void *, dim3, dim3, unsigned, void *)
    __HR_ABSENT("dynamic parallelism");
extern "C" __device__ void *cudaGetParameterBuffer(size_t, size_t)
    __HR_ABSENT("dynamic parallelism");
__HR_ABSENT_FUNCTION(cudaGraphLaunch, "graph launch from a kernel")
