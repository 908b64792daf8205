/* cuBLAS. */
#pragma once

#define CUBLAS_API_H_
#define CUBLAS_V2_H_
#define CUBLAS_VER_MAJOR 13
#define CUBLAS_VERSION 130000

#include <cuComplex.h>
#include <cuda_bf16.h>
#include <stdint.h>

typedef struct cublasContext *cublasHandle_t;

enum cublasStatus_t {
    CUBLAS_STATUS_SUCCESS,
    CUBLAS_STATUS_NOT_INITIALIZED,
    CUBLAS_STATUS_ALLOC_FAILED,
    CUBLAS_STATUS_INVALID_VALUE,
    CUBLAS_STATUS_ARCH_MISMATCH,
    CUBLAS_STATUS_MAPPING_ERROR,
    CUBLAS_STATUS_EXECUTION_FAILED,
    CUBLAS_STATUS_INTERNAL_ERROR,
    CUBLAS_STATUS_NOT_SUPPORTED,
    CUBLAS_STATUS_LICENSE_ERROR
};

enum cublasOperation_t { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C };

enum cublasFillMode_t { CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER, CUBLAS_FILL_MODE_FULL };

enum cublasDiagType_t { CUBLAS_DIAG_NON_UNIT, CUBLAS_DIAG_UNIT };

enum cublasSideMode_t { CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT };

enum cublasPointerMode_t { CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE };

enum cublasAtomicsMode_t { CUBLAS_ATOMICS_NOT_ALLOWED, CUBLAS_ATOMICS_ALLOWED };

enum cublasMath_t {
    CUBLAS_DEFAULT_MATH,
    CUBLAS_TENSOR_OP_MATH,
    CUBLAS_PEDANTIC_MATH,
    CUBLAS_TF32_TENSOR_OP_MATH,
    CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION
};

enum cublasGemmAlgo_t {
    CUBLAS_GEMM_DFALT,
    CUBLAS_GEMM_DEFAULT,
    CUBLAS_GEMM_ALGO0,
    CUBLAS_GEMM_ALGO1,
    CUBLAS_GEMM_DEFAULT_TENSOR_OP,
    CUBLAS_GEMM_DFALT_TENSOR_OP,
    CUBLAS_GEMM_ALGO0_TENSOR_OP
};

enum cublasComputeType_t {
    CUBLAS_COMPUTE_16F,
    CUBLAS_COMPUTE_16F_PEDANTIC,
    CUBLAS_COMPUTE_32F,
    CUBLAS_COMPUTE_32F_PEDANTIC,
    CUBLAS_COMPUTE_32F_FAST_16F,
    CUBLAS_COMPUTE_32F_FAST_16BF,
    CUBLAS_COMPUTE_32F_FAST_TF32,
    CUBLAS_COMPUTE_64F,
    CUBLAS_COMPUTE_64F_PEDANTIC,
    CUBLAS_COMPUTE_32I
};
typedef cudaDataType cublasDataType_t;

const char *cublasGetStatusName(cublasStatus_t);
const char *cublasGetStatusString(cublasStatus_t);
cublasStatus_t cublasCreate(cublasHandle_t *);
cublasStatus_t cublasCreate_v2(cublasHandle_t *);
cublasStatus_t cublasDestroy(cublasHandle_t);
cublasStatus_t cublasDestroy_v2(cublasHandle_t);
cublasStatus_t cublasGetVersion(cublasHandle_t, int *);
cublasStatus_t cublasSetStream(cublasHandle_t, cudaStream_t);
cublasStatus_t cublasGetStream(cublasHandle_t, cudaStream_t *);
cublasStatus_t cublasSetMathMode(cublasHandle_t, cublasMath_t);
cublasStatus_t cublasGetMathMode(cublasHandle_t, cublasMath_t *);
cublasStatus_t cublasSetPointerMode(cublasHandle_t, cublasPointerMode_t);
cublasStatus_t cublasGetPointerMode(cublasHandle_t, cublasPointerMode_t *);
cublasStatus_t cublasSetAtomicsMode(cublasHandle_t, cublasAtomicsMode_t);
cublasStatus_t cublasSetWorkspace(cublasHandle_t, void *, size_t);

__HR_LOOSE(cublasStatus_t, cublasSetVector)
__HR_LOOSE(cublasStatus_t, cublasGetVector)
__HR_LOOSE(cublasStatus_t, cublasSetMatrix)
__HR_LOOSE(cublasStatus_t, cublasGetMatrix)
__HR_LOOSE(cublasStatus_t, cublasSetVectorAsync)
__HR_LOOSE(cublasStatus_t, cublasGetVectorAsync)
__HR_LOOSE(cublasStatus_t, cublasSetMatrixAsync)
__HR_LOOSE(cublasStatus_t, cublasGetMatrixAsync)
__HR_LOOSE(cublasStatus_t, cublasGemmEx)
__HR_LOOSE(cublasStatus_t, cublasSgemmEx)
__HR_LOOSE(cublasStatus_t, cublasGemmBatchedEx)
__HR_LOOSE(cublasStatus_t, cublasGemmStridedBatchedEx)
__HR_LOOSE(cublasStatus_t, cublasHgemm)
__HR_LOOSE(cublasStatus_t, cublasHgemmBatched)
__HR_LOOSE(cublasStatus_t, cublasHgemmStridedBatched)
__HR_LOOSE(cublasStatus_t, cublasDotEx)
__HR_LOOSE(cublasStatus_t, cublasAxpyEx)
__HR_LOOSE(cublasStatus_t, cublasScalEx)
__HR_LOOSE(cublasStatus_t, cublasNrm2Ex)
__HR_LOOSE(cublasStatus_t, cublasSdot)
__HR_LOOSE(cublasStatus_t, cublasDdot)
__HR_LOOSE(cublasStatus_t, cublasSnrm2)
__HR_LOOSE(cublasStatus_t, cublasDnrm2)
__HR_LOOSE(cublasStatus_t, cublasSasum)
__HR_LOOSE(cublasStatus_t, cublasDasum)
__HR_LOOSE(cublasStatus_t, cublasSger)
__HR_LOOSE(cublasStatus_t, cublasDger)
__HR_LOOSE(cublasStatus_t, cublasIsamax)
__HR_LOOSE(cublasStatus_t, cublasIdamax)
__HR_LOOSE(cublasStatus_t, cublasIsamin)
__HR_LOOSE(cublasStatus_t, cublasIdamin)

#define __HR_EACH_PRECISION(__name)             \
    __HR_LOOSE(cublasStatus_t, cublasS##__name) \
    __HR_LOOSE(cublasStatus_t, cublasD##__name) \
    __HR_LOOSE(cublasStatus_t, cublasC##__name) __HR_LOOSE(cublasStatus_t, cublasZ##__name)

__HR_EACH_PRECISION(axpy)
__HR_EACH_PRECISION(copy)
__HR_EACH_PRECISION(scal)
__HR_EACH_PRECISION(swap)
__HR_EACH_PRECISION(gemv)
__HR_EACH_PRECISION(symv)
__HR_EACH_PRECISION(trsv)
__HR_EACH_PRECISION(gemm)
__HR_EACH_PRECISION(gemm_v2)
__HR_EACH_PRECISION(gemmBatched)
__HR_EACH_PRECISION(gemmStridedBatched)
__HR_EACH_PRECISION(symm)
__HR_EACH_PRECISION(syrk)
__HR_EACH_PRECISION(trmm)
__HR_EACH_PRECISION(trsm)
__HR_EACH_PRECISION(trsmBatched)
__HR_EACH_PRECISION(geam)
__HR_EACH_PRECISION(dgmm)
__HR_EACH_PRECISION(getrfBatched)
__HR_EACH_PRECISION(getriBatched)
__HR_EACH_PRECISION(getrsBatched)
