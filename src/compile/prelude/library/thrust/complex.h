/* Thrust's own header needs the host's C++ library. CCCL's other complex type has its interface. */
#pragma once

#include <cuda/std/complex>

namespace thrust {
using cuda::std::complex;

using cuda::std::abs, cuda::std::arg, cuda::std::norm, cuda::std::conj, cuda::std::polar,
    cuda::std::proj, cuda::std::exp, cuda::std::log, cuda::std::log10, cuda::std::pow,
    cuda::std::sqrt, cuda::std::sin, cuda::std::cos, cuda::std::tan, cuda::std::sinh,
    cuda::std::cosh, cuda::std::tanh, cuda::std::asin, cuda::std::acos, cuda::std::atan,
    cuda::std::asinh, cuda::std::acosh, cuda::std::atanh;
} // namespace thrust
