#error "the CPU device has no cuRAND (curand_kernel.h); run this kernel on a GPU"
