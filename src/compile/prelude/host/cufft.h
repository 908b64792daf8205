/* cuFFT. */
#pragma once

#include <cuComplex.h>

#define CUFFT_FORWARD (-1)
#define CUFFT_INVERSE 1

typedef int cufftHandle;
typedef float cufftReal;
typedef double cufftDoubleReal;
typedef cuComplex cufftComplex;
typedef cuDoubleComplex cufftDoubleComplex;

enum cufftResult_t {
    CUFFT_SUCCESS,
    CUFFT_INVALID_PLAN,
    CUFFT_ALLOC_FAILED,
    CUFFT_INVALID_TYPE,
    CUFFT_INVALID_VALUE,
    CUFFT_INTERNAL_ERROR,
    CUFFT_EXEC_FAILED,
    CUFFT_SETUP_FAILED,
    CUFFT_INVALID_SIZE
};
typedef cufftResult_t cufftResult;

enum cufftType_t { CUFFT_R2C, CUFFT_C2R, CUFFT_C2C, CUFFT_D2Z, CUFFT_Z2D, CUFFT_Z2Z };
typedef cufftType_t cufftType;

__HR_LOOSE(cufftResult, cufftCreate)
__HR_LOOSE(cufftResult, cufftDestroy)
__HR_LOOSE(cufftResult, cufftPlan1d)
__HR_LOOSE(cufftResult, cufftPlan2d)
__HR_LOOSE(cufftResult, cufftPlan3d)
__HR_LOOSE(cufftResult, cufftPlanMany)
__HR_LOOSE(cufftResult, cufftMakePlan1d)
__HR_LOOSE(cufftResult, cufftMakePlan2d)
__HR_LOOSE(cufftResult, cufftSetStream)
__HR_LOOSE(cufftResult, cufftExecR2C)
__HR_LOOSE(cufftResult, cufftExecC2R)
__HR_LOOSE(cufftResult, cufftExecC2C)
__HR_LOOSE(cufftResult, cufftExecD2Z)
__HR_LOOSE(cufftResult, cufftExecZ2D)
__HR_LOOSE(cufftResult, cufftExecZ2Z)
