// C++ in kernels: calls of every kind, structs, variables, the heap, printf and inline PTX.
#include <cuda_device_runtime_api.h>

__device__ int binomial(int n, int k) {
    return k == 0 || k == n ? 1 : binomial(n - 1, k - 1) + binomial(n - 1, k);
}

__global__ void pascal_triangle(int *triangle) {
    if (threadIdx.x <= threadIdx.y)
        triangle[threadIdx.y * blockDim.x + threadIdx.x] = binomial(threadIdx.y, threadIdx.x);
}

__device__ __noinline__ void merge_sort(int *keys, int *scratch, int n) {
    if (n < 2) return;
    merge_sort(keys, scratch, n / 2);
    merge_sort(keys + n / 2, scratch, n - n / 2);
    for (int i = 0, j = n / 2, k = 0; k < n; k++)
        scratch[k] = j == n || (i < n / 2 && keys[i] <= keys[j]) ? keys[i++] : keys[j++];
    memcpy(keys, scratch, n * sizeof(int));
}

// The recursion takes one pointer to global memory and one to local.
__global__ void sort_prefixes(int *rows) {
    int scratch[16];
    merge_sort(rows + 16 * threadIdx.x, scratch, threadIdx.x % 17);
}

__device__ int add(int a, int b) {
    return a + b;
}
__device__ int subtract(int a, int b) {
    return a - b;
}
__device__ int divide(int a, int b) {
    return a / b;
}
__device__ int (*operations[])(int, int) = {add, subtract, divide};

__global__ void call_from_table(const int *choices, const int *a, const int *b, int *results) {
    int i = threadIdx.x;
    results[i] = operations[choices[i]](a[i], b[i]);
}

struct Shape {
    __device__ virtual ~Shape() {}
    __device__ virtual int area() const = 0;
};
struct Square : Shape {
    int side;
    __device__ explicit Square(int side) : side(side) {}
    __device__ int area() const override {
        return side * side;
    }
};
struct Triangle : Shape {
    int base, height;
    __device__ Triangle(int base, int height) : base(base), height(height) {}
    __device__ int area() const override {
        return base * height / 2;
    }
};

__device__ __noinline__ Shape *make_shape(int size) {
    if (size % 3) return new Square(size);
    return new Triangle(size, size + 1);
}

__global__ void virtual_areas(int *sizes) {
    Shape *shape = make_shape(sizes[threadIdx.x]);
    sizes[threadIdx.x] = shape->area();
    delete shape;
}

__global__ void binary_digits(const unsigned *numbers, unsigned *reversed) {
    struct Node {
        Node *next;
        unsigned digit;
    } *list = nullptr;
    for (unsigned rest = numbers[threadIdx.x]; rest; rest /= 2) {
        Node *node = static_cast<Node *>(malloc(sizeof(Node)));
        assert(node != nullptr);
        *node = {list, rest % 2};
        list = node;
    }
    unsigned result = 0;
    for (int place = 0; list; place++) {
        Node *node = list;
        result |= node->digit << place;
        list = node->next;
        free(node);
    }
    reversed[threadIdx.x] = result;
}

struct Polynomial {
    char degree;
    double coefficients[4];
    short shift;
};

__device__ __noinline__ Polynomial derivative(Polynomial p) {
    for (int k = 0; k < p.degree; k++)
        p.coefficients[k] = (k + 1) * p.coefficients[k + 1];
    p.degree--;
    return p;
}

__global__ void slopes(const __grid_constant__ Polynomial p, double *y) {
    Polynomial d = derivative(p);
    double sum = 0;
    for (int k = d.degree; k >= 0; k--)
        sum = sum * (int(threadIdx.x) + d.shift) + d.coefficients[k];
    y[threadIdx.x] = sum;
}

__constant__ const char *const words[] = {"zero", "one", "two"};
__device__ int primes[] = {2, 3, 5, 7, 11};
__device__ int *prime_table = primes;

__global__ void read_variables(int *results) {
    int length = 0;
    while (words[threadIdx.x % 3][length])
        length++;
    results[threadIdx.x] = 100 * length + prime_table[1 + threadIdx.x % 4];
}

// A stack machine, so that lanes spread over the cases of a switch.
__global__ void run_programs(const unsigned char *programs, int length, unsigned *results) {
    unsigned stack[8] = {1, 2, 3, 4, 5, 6, 7, 8}, top = 0;
    for (int i = 0; i < length; i++) {
        unsigned code = programs[threadIdx.x * length + i], &x = stack[top % 8],
                 y = stack[(top + 7) % 8];
        switch (code % 8) {
        case 0: stack[++top % 8] = code; break;
        case 1: top--; break;
        case 2: x += y; break;
        case 3: x *= y | 1; break;
        case 4: x ^= y >> 3; break;
        case 5: x = ~x; [[fallthrough]];
        case 6: x -= code; continue;
        default:
            if (code > 240) goto done;
        }
    }
done:
    results[threadIdx.x] = stack[top % 8];
}

__global__ void report(const float *x) {
    int i = threadIdx.x;
    if (i % 2)
        printf("%d|%5.2f|%-4s|%llx|%c|%e|%%\n", -i, x[i], words[i % 3], 1ull << (32 + i), 'a' + i,
               x[i] * 1e10);
}

// Each row holds two 128-bit numbers, and their sum replaces the first.
__global__ void wide_add(unsigned long long *rows) {
    unsigned long long *row = rows + 4 * threadIdx.x;
    asm("add.cc.u64 %0, %0, %2;\n\taddc.u64 %1, %1, %3;"
        : "+l"(row[0]), "+l"(row[1])
        : "l"(row[2]), "l"(row[3]));
}

__global__ void inline_ptx(const unsigned *x, unsigned *results) {
    __shared__ unsigned staged[64];
    unsigned value, lane, below, field, majority, scanned, mirrored;
    asm("ld.global.nc.u32 %0, [%1];"
        : "=r"(value)
        : "l"(__cvta_generic_to_global(x + threadIdx.x)));
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(below));
    asm("bfe.u32 %0, %1, 27, 9;" : "=r"(field) : "r"(value));
    asm("lop3.b32 %0, %1, %2, %3, 0xe8;" : "=r"(majority) : "r"(value), "r"(below), "r"(field));
    asm volatile("{ .reg .u32 t; .reg .pred p; shfl.sync.up.b32 t|p, %1, 1, 0, -1; @p add.u32 t, "
                 "t, %1; mov.u32 %0, t; }"
                 : "=r"(scanned)
                 : "r"(value));
    unsigned base = __cvta_generic_to_shared(staged);
    asm volatile("st.shared.u32 [%0], %1;" ::"r"(base + 4 * threadIdx.x), "r"(value) : "memory");
    asm volatile("bar.sync 1, 64;" ::: "memory");
    mirrored = staged[63 - threadIdx.x];
    for (unsigned result : {lane, below, field, majority, scanned, mirrored,
                            2 * !!__isShared(staged) + 0u + !!__isShared(x)}) {
        results[threadIdx.x] = result;
        results += 64;
    }
}

#define LAID_OUT(type, size, alignment) \
    static_assert(sizeof(type) == size && alignof(type) == alignment, #type)
LAID_OUT(char2, 2, 2);
LAID_OUT(uchar3, 3, 1);
LAID_OUT(char4, 4, 4);
LAID_OUT(short3, 6, 2);
LAID_OUT(ushort4, 8, 8);
LAID_OUT(int2, 8, 8);
LAID_OUT(float3, 12, 4);
LAID_OUT(uint4, 16, 16);
LAID_OUT(long2, 16, 16);
LAID_OUT(double3, 24, 8);
LAID_OUT(dim3, 12, 4);

// Hints, timers and the calls of a dependent launch, none of which may change the data.
__global__ void hinted_copy(const float4 *from, float4 *to, const signed char *bytes,
                            int *widened) {
    cudaGridDependencySynchronize();
    long long start = clock64();
    int i = threadIdx.x;
    __stwt(to + i, i % 2 ? __ldcv(from + i) : __ldlu(from + i));
    __nanosleep(100);
    __threadfence_system();
    __stcg(widened + i, clock64() >= start ? int(__ldca(bytes + i)) : 0);
    cudaTriggerProgrammaticLaunchCompletion();
}
