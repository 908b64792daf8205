// Physics, finance, signals, random numbers and hashes.
#include <cuComplex.h>
#include <math_constants.h>

// A body is a position and a mass.
__global__ void gravity(const float4 *bodies, float3 *accelerations) {
    extern __shared__ float4 tile[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 self = bodies[i];
    float3 sum = {0, 0, 0};
    for (int block = 0; block < gridDim.x; block++) {
        tile[threadIdx.x] = bodies[block * blockDim.x + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < blockDim.x; j++) {
            float3 r = make_float3(tile[j].x - self.x, tile[j].y - self.y, tile[j].z - self.z);
            float inverse = rsqrtf(r.x * r.x + r.y * r.y + r.z * r.z + 0.25f);
            float pull = tile[j].w * inverse * inverse * inverse;
            sum.x += r.x * pull, sum.y += r.y * pull, sum.z += r.z * pull;
        }
        __syncthreads();
    }
    accelerations[i] = sum;
}

__global__ void black_scholes(const double *spot, const double *years, double strike, double rate,
                              double volatility, double *call, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double spread = volatility * sqrt(years[i]);
    double d = (log(spot[i] / strike) + (rate + pow(volatility, 2) / 2) * years[i]) / spread;
    call[i] = spot[i] * normcdf(d) - strike * exp(-rate * years[i]) * normcdf(d - spread);
}

// The products are intrinsics, which are never fused, so every orbit is reproducible.
__global__ void mandelbrot(int *escapes, int limit) {
    float re = (int(threadIdx.x) - 64) / 32.0f, im = (int(blockIdx.x) - 32) / 32.0f, x = 0, y = 0;
    int steps = 0;
    for (; steps < limit && __fmul_rn(x, x) + __fmul_rn(y, y) <= 4; steps++) {
        float next = __fmul_rn(x, x) - __fmul_rn(y, y) + re;
        y = __fmul_rn(x + x, y) + im;
        x = next;
    }
    escapes[blockIdx.x * blockDim.x + threadIdx.x] = steps;
}

// Each block transforms 256 points.
__global__ void fft(cuFloatComplex *signals) {
    __shared__ cuFloatComplex x[256];
    signals += blockIdx.x * 256;
    for (int i = threadIdx.x; i < 256; i += 128)
        x[__brev(i) >> 24] = signals[i];
    for (int half = 1; half < 256; half *= 2) {
        __syncthreads();
        int k = threadIdx.x % half, i = 2 * threadIdx.x - k;
        cuFloatComplex twiddle;
        sincospif(-float(k) / half, &twiddle.y, &twiddle.x);
        cuFloatComplex even = x[i], odd = cuCmulf(twiddle, x[i + half]);
        x[i] = cuCaddf(even, odd), x[i + half] = cuCsubf(even, odd);
    }
    __syncthreads();
    for (int i = threadIdx.x; i < 256; i += 128)
        signals[i] = x[i];
}

__global__ void filter_gain(const double *numerator, const double *denominator, int order,
                            double *gain) {
    double angle = CUDART_PI * threadIdx.x / blockDim.x;
    cuDoubleComplex delay = cuConj(make_cuDoubleComplex(cos(angle), sin(angle))), top = {},
                    bottom = {};
    for (int k = order; k >= 0; k--) {
        top = cuCfma(top, delay, make_cuDoubleComplex(numerator[k], 0));
        bottom = cuCfma(bottom, delay, make_cuDoubleComplex(denominator[k], 0));
    }
    gain[threadIdx.x] = cuCabs(cuCdiv(top, bottom));
}

// Philox 4x64 with ten rounds. Thread i takes the counter i + 1.
__global__ void philox(unsigned long long key0, unsigned long long key1,
                       unsigned long long *numbers) {
    const unsigned long long m0 = 0xd2e7470ee14c6c93, m1 = 0xca5a826395121157;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned long long c[4] = {i + 1ull, 0, 0, 0};
    for (int round = 0; round < 10; round++) {
        unsigned long long next[4] = {__umul64hi(m1, c[2]) ^ c[1] ^ key0, m1 * c[2],
                                      __umul64hi(m0, c[0]) ^ c[3] ^ key1, m0 * c[0]};
        memcpy(c, next, sizeof c);
        key0 += 0x9e3779b97f4a7c15, key1 += 0xbb67ae8584caa73b;
    }
    for (int k = 0; k < 4; k++)
        numbers[4 * i + k] = c[k];
}

__global__ void crc32(const unsigned char *messages, int length, unsigned *checksums) {
    __shared__ unsigned table[256];
    for (unsigned i = threadIdx.x; i < 256; i += blockDim.x) {
        unsigned entry = i;
        for (int bit = 0; bit < 8; bit++)
            entry = entry >> 1 ^ (entry & 1 ? 0xedb88320 : 0);
        table[i] = entry;
    }
    __syncthreads();
    unsigned crc = ~0u;
    for (int i = 0; i < length; i++)
        crc = table[(crc ^ messages[threadIdx.x * length + i]) & 255] ^ crc >> 8;
    checksums[threadIdx.x] = ~crc;
}

__device__ unsigned rotated(unsigned x, int by) {
    return __funnelshift_l(x, x, by);
}

// Each thread hashes a message of 32 bytes.
__global__ void sha1(const unsigned *messages, unsigned *digests) {
    const unsigned start[5] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
    unsigned w[80] = {}, h[5];
    for (int i = 0; i < 8; i++)
        w[i] = __byte_perm(messages[8 * threadIdx.x + i], 0, 0x0123);
    w[8] = 0x80000000, w[15] = 256;
    memcpy(h, start, sizeof h);
    for (int i = 0; i < 80; i++) {
        if (i >= 16) w[i] = rotated(w[i - 3] ^ w[i - 8] ^ w[i - 14] ^ w[i - 16], 1);
        unsigned b = h[1], c = h[2], d = h[3], mixed;
        switch (i / 20) {
        case 0: mixed = ((b & c) | (~b & d)) + 0x5a827999; break;
        case 1: mixed = (b ^ c ^ d) + 0x6ed9eba1; break;
        case 2: mixed = ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc; break;
        default: mixed = (b ^ c ^ d) + 0xca62c1d6;
        }
        mixed += rotated(h[0], 5) + h[4] + w[i];
        h[4] = d, h[3] = c, h[2] = rotated(b, 30), h[1] = h[0], h[0] = mixed;
    }
    for (int i = 0; i < 5; i++)
        digests[5 * threadIdx.x + i] = __byte_perm(h[i] + start[i], 0, 0x0123);
}

__global__ void modular_power(const unsigned *bases, unsigned long long exponent, unsigned modulus,
                              unsigned *powers) {
    unsigned long long result = 1, square = bases[threadIdx.x];
    for (; exponent; exponent /= 2, square = square * square % modulus)
        if (exponent % 2) result = result * square % modulus;
    powers[threadIdx.x] = result;
}
