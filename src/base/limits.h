/* Limits that both the compilers and the back ends rely on. */
#ifndef HRI_BASE_LIMITS_H
#define HRI_BASE_LIMITS_H

enum {
    HRI_MAX_CODE_SIZE = 0x7fffffff,
    HRI_MAX_PARAMETERS = 1024,
    HRI_MAX_PARAMETER_BYTES = 32764 /* CUDA's limit on sm_70 and later */
};

#endif
