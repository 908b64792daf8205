#pragma once

extern "C" __device__ void cudaGraphSetConditional(cudaGraphConditionalHandle __handle,
                                                   unsigned __value);
