/* cuRAND's generators, which the host calls. */
#pragma once

typedef struct curandGenerator_st *curandGenerator_t;

enum curandStatus {
    CURAND_STATUS_SUCCESS,
    CURAND_STATUS_VERSION_MISMATCH,
    CURAND_STATUS_NOT_INITIALIZED,
    CURAND_STATUS_ALLOCATION_FAILED,
    CURAND_STATUS_TYPE_ERROR,
    CURAND_STATUS_OUT_OF_RANGE,
    CURAND_STATUS_LENGTH_NOT_MULTIPLE,
    CURAND_STATUS_DOUBLE_PRECISION_REQUIRED,
    CURAND_STATUS_LAUNCH_FAILURE,
    CURAND_STATUS_PREEXISTING_FAILURE,
    CURAND_STATUS_INITIALIZATION_FAILED,
    CURAND_STATUS_ARCH_MISMATCH,
    CURAND_STATUS_INTERNAL_ERROR
};
typedef curandStatus curandStatus_t;

enum curandRngType {
    CURAND_RNG_PSEUDO_DEFAULT,
    CURAND_RNG_PSEUDO_XORWOW,
    CURAND_RNG_PSEUDO_MRG32K3A,
    CURAND_RNG_PSEUDO_MTGP32,
    CURAND_RNG_PSEUDO_MT19937,
    CURAND_RNG_PSEUDO_PHILOX4_32_10,
    CURAND_RNG_QUASI_DEFAULT,
    CURAND_RNG_QUASI_SOBOL32,
    CURAND_RNG_QUASI_SOBOL64
};
typedef curandRngType curandRngType_t;

enum curandOrdering_t {
    CURAND_ORDERING_PSEUDO_BEST,
    CURAND_ORDERING_PSEUDO_DEFAULT,
    CURAND_ORDERING_QUASI_DEFAULT
};

__HR_LOOSE(curandStatus_t, curandCreateGenerator)
__HR_LOOSE(curandStatus_t, curandCreateGeneratorHost)
__HR_LOOSE(curandStatus_t, curandDestroyGenerator)
__HR_LOOSE(curandStatus_t, curandSetStream)
__HR_LOOSE(curandStatus_t, curandSetPseudoRandomGeneratorSeed)
__HR_LOOSE(curandStatus_t, curandSetGeneratorOffset)
__HR_LOOSE(curandStatus_t, curandGenerate)
__HR_LOOSE(curandStatus_t, curandGenerateUniform)
__HR_LOOSE(curandStatus_t, curandGenerateUniformDouble)
__HR_LOOSE(curandStatus_t, curandGenerateNormal)
__HR_LOOSE(curandStatus_t, curandGenerateNormalDouble)
__HR_LOOSE(curandStatus_t, curandGenerateLogNormal)
__HR_LOOSE(curandStatus_t, curandSetGeneratorOrdering)
__HR_LOOSE(curandStatus_t, curandSetQuasiRandomGeneratorDimensions)
