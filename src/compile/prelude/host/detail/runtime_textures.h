/* What host code makes textures with. */
#pragma once

#define cudaArrayDefault 0
#define cudaArrayLayered 1
#define cudaArraySurfaceLoadStore 2
#define cudaArrayCubemap 4
#define cudaArrayTextureGather 8

enum cudaChannelFormatKind {
    cudaChannelFormatKindSigned,
    cudaChannelFormatKindUnsigned,
    cudaChannelFormatKindFloat,
    cudaChannelFormatKindNone
};
enum cudaResourceType {
    cudaResourceTypeArray,
    cudaResourceTypeMipmappedArray,
    cudaResourceTypeLinear,
    cudaResourceTypePitch2D
};
enum cudaTextureAddressMode {
    cudaAddressModeWrap,
    cudaAddressModeClamp,
    cudaAddressModeMirror,
    cudaAddressModeBorder
};
enum cudaTextureFilterMode { cudaFilterModePoint, cudaFilterModeLinear };
enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat };

typedef const struct cudaArray *cudaArray_const_t;
typedef struct cudaMipmappedArray *cudaMipmappedArray_t;

struct cudaChannelFormatDesc {
    int x, y, z, w;
    cudaChannelFormatKind f;
};

struct cudaResourceDesc {
    cudaResourceType resType;
    union {
        struct {
            cudaArray_t array;
        } array;
        struct {
            cudaMipmappedArray_t mipmap;
        } mipmap;
        struct {
            void *devPtr;
            cudaChannelFormatDesc desc;
            size_t sizeInBytes;
        } linear;
        struct {
            void *devPtr;
            cudaChannelFormatDesc desc;
            size_t width, height, pitchInBytes;
        } pitch2D;
    } res;
};

struct cudaTextureDesc {
    cudaTextureAddressMode addressMode[3];
    cudaTextureFilterMode filterMode;
    cudaTextureReadMode readMode;
    int sRGB;
    float borderColor[4];
    int normalizedCoords;
    unsigned maxAnisotropy;
    cudaTextureFilterMode mipmapFilterMode;
    float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp;
    int disableTrilinearOptimization, seamlessCubemap;
};

template <class __T> cudaChannelFormatDesc cudaCreateChannelDesc();
cudaChannelFormatDesc cudaCreateChannelDesc(int, int, int, int, cudaChannelFormatKind);
cudaChannelFormatDesc cudaCreateChannelDescHalf(), cudaCreateChannelDescHalf2(),
    cudaCreateChannelDescHalf4();

__HR_LOOSE(cudaError_t, cudaMallocArray)
__HR_LOOSE(cudaError_t, cudaMalloc3DArray)
__HR_LOOSE(cudaError_t, cudaMallocMipmappedArray)
__HR_LOOSE(cudaError_t, cudaGetMipmappedArrayLevel)
__HR_LOOSE(cudaError_t, cudaFreeArray)
__HR_LOOSE(cudaError_t, cudaFreeMipmappedArray)
__HR_LOOSE(cudaError_t, cudaArrayGetInfo)
__HR_LOOSE(cudaError_t, cudaGetChannelDesc)
__HR_LOOSE(cudaError_t, cudaMemcpyToArray)
__HR_LOOSE(cudaError_t, cudaMemcpyFromArray)
__HR_LOOSE(cudaError_t, cudaMemcpy2DToArray)
__HR_LOOSE(cudaError_t, cudaMemcpy2DFromArray)
__HR_LOOSE(cudaError_t, cudaMemcpy2DToArrayAsync)
__HR_LOOSE(cudaError_t, cudaMemcpy2DFromArrayAsync)
__HR_LOOSE(cudaError_t, cudaCreateTextureObject)
__HR_LOOSE(cudaError_t, cudaDestroyTextureObject)
__HR_LOOSE(cudaError_t, cudaCreateSurfaceObject)
__HR_LOOSE(cudaError_t, cudaDestroySurfaceObject)
