#error "the CPU device has no tensor cores (mma.h); run this kernel on a GPU"
