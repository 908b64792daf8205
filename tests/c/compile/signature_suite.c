/* Names and signatures, which both compilers must give alike. */
#include "compile/tools/search.h"
#include "support.h"

static void each_kind_of_parameter_is_described(void **state) {
    (void)state;
    const hri_image *image = build(REQUEST(
        "enum class Mode : unsigned short { on }; struct Opaque; struct Pair { char c; double d; };"
        "__global__ void none() {}"
        "__global__ void scalars(bool, char, unsigned char, short, unsigned, long long, float,"
        "                        const double, Mode, __int128, int (*)(float)) {}"
        "__global__ void pointers(const float *__restrict__, volatile int *, void *, char *,"
        "                         signed char *, Opaque *, Pair *, Mode *, float3 *, int **,"
        "                         const double (*)[4]) {}"
        "__global__ void structs(const __grid_constant__ Pair, float3, float4) {}",
        .options = {{"device_int128", "true"}}));
    assert_signature(image, "none", "");
    assert_signature(image, "scalars",
                     "bool=scalar:bool; char=scalar:int8; unsigned char=scalar:uint8; "
                     "short=scalar:int16; unsigned int=scalar:uint32; long long=scalar:int64; "
                     "float=scalar:float32; double=scalar:float64; Mode=scalar:uint16; "
                     "__int128=scalar:int128; int (*)(float)=scalar:uint64");
    assert_signature(image, "pointers",
                     "const float*=pointer:float32; volatile int*=pointer:int32; void*=pointer; "
                     "char*=pointer; signed char*=pointer:int8; Opaque*=pointer; Pair*=pointer; "
                     "Mode*=pointer:uint16; float3*=pointer:float32x3; int**=pointer:uint64; "
                     "const double (*)[4]=pointer:float64");
    assert_signature(image, "structs", "Pair=struct:16/8; float3=struct:12/4; float4=struct:16/16");
    const hri_parameter *pointers = kernel(image, "pointers")->signature->parameters;
    assert_true(pointers[0].element_is_const && pointers[10].element_is_const);
    assert_false(pointers[1].element_is_const);
    assert_true(pointers[5].element_size == 0 && pointers[5].element_alignment == 1);
    assert_true(pointers[6].element_size == 16 && pointers[6].element_alignment == 8);
    assert_true(pointers[9].element_may_point && !pointers[0].element_may_point);
    assert_false(image->has_mutable_globals || image->needs_link);
    assert_null(memmem(image->code, image->size, "__hr_probe", 10));
    assert_null(memmem(image->code, image->size, "__hr_name", 9));
}

static void elements_that_may_hold_a_pointer_are_told(void **state) {
    (void)state;
    const hri_image *image = build(REQUEST(
        "#include <headrace/tensor.cuh>\n"
        "struct alignas(16) Word { long parts[2]; }; struct Body { float3 at; bool is_fixed; };"
        "struct Job { int n; float *p; }; struct Jobs { Body body; Job jobs[2]; }; struct Opaque;"
        "class Hidden { int *p; }; struct Derived : Job {}; union Either { long n; int *p; };"
        "struct Virtual { __device__ virtual void f() = 0; };"
        "struct Bits { int a : 3; }; struct Huge { float v[1 << 20]; };"
        "struct Empty {}; struct Fixed { Fixed(const Fixed &) = delete; ~Fixed() = delete; };"
        "struct Mixed { volatile int a; union { int b; float c; }; decltype(nullptr) d; };"
        "struct Shared : virtual Empty {}; struct Member { int Bits::*m; int &r; };"
        "__global__ void odd(Bits *, Huge *, Empty *, Fixed *, Mixed *, Shared *, Member *,"
        "                    Bits, Mixed) {}"
        "__global__ void plain(void *, char *, float4 *, Body *, hr::tensor<const Word, 1>) {}"
        "__global__ void pointing(const Job *, Jobs *, Opaque *, Hidden *, Derived *, Either *,"
        "                         Virtual *, Job (*)[2], hr::tensor<int *, 1>, hr::tensor<Job, 1>) "
        "{}"));
    const hri_signature *plain = kernel(image, "plain")->signature;
    const hri_signature *pointing = kernel(image, "pointing")->signature;
    assert_int_equal(kernel(image, "odd")->signature->parameters[1].element_size, 4 << 20);
    for (size_t i = 0; i < plain->count; i++)
        assert_false(plain->parameters[i].element_may_point);
    for (size_t i = 0; i < pointing->count; i++)
        assert_true(pointing->parameters[i].element_may_point);
}

static void narrow_floats_are_known_by_name(void **state) {
    (void)state;
    const hri_image *image =
        build(REQUEST("#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n#include <cuda_fp8.h>\n"
                      "__global__ void k(half, const half2 *, __nv_bfloat16, __nv_fp8_e4m3 *) {}"));
    assert_signature(image, "k",
                     "half=scalar:float16; const half2*=pointer:float16x2; "
                     "__nv_bfloat16=scalar:bfloat16; __nv_fp8_e4m3*=pointer:float8_e4m3fn");
}

static void kernels_are_found_however_they_are_declared(void **state) {
    (void)state;
    write_file("kernels.cuh", "namespace h { extern \"C\" __global__ void included(short) {} }\n");
    const hri_image *image =
        build(REQUEST("#include \"kernels.cuh\"\n"
                      "#define T int\n#define rank 3\n#define offset 1\n"
                      "#define MAKE(name) extern \"C\" __global__ void name##_kernel(T) {}\n"
                      "MAKE(made)\n"
                      "extern \"C\" { __global__ void __launch_bounds__(64) plain(float) {} }\n"
                      "__global__ void max(double *) {}\n"
                      "static __global__ void hidden(long) {}\n"
                      "namespace a { inline namespace b { __global__ void nested(bool) {} } }\n"
                      "namespace { __global__ void unnamed(char) {} }\n"
                      "__global__ void twice(int *) {}\n__global__ void twice(float *) {}\n"
                      "template <class U, int n> __global__ void scale(U *, U) {}\n"
                      "template __global__ void scale<short, -1>(short *, short);\n"
                      "__global__ void only_declared(int);\n"
                      "#if 0\n__global__ void absent() { it's not code }\n#endif\n"
                      "// __global__ void in_comment() {}\n",
                      .names = {"scale<float, rank>"}));
    assert_signature(image, "h::included", "short=scalar:int16");
    assert_signature(image, "included", "short=scalar:int16");
    assert_signature(image, "made_kernel", "int=scalar:int32");
    assert_signature(image, "plain", "float=scalar:float32");
    assert_signature(image, "max", "double*=pointer:float64");
    assert_signature(image, "hidden", "long=scalar:int64");
    assert_signature(image, "a::b::nested", "bool=scalar:bool");
    assert_signature(image, "nested", "bool=scalar:bool");
    assert_signature(image, "unnamed", "char=scalar:int8");
    assert_signature(image, "twice(float *)", "float*=pointer:float32");
    assert_signature(image, "_Z5twicePi", "int*=pointer:int32");
    assert_signature(image, "scale<float,rank>", "float*=pointer:float32; float=scalar:float32");
    assert_signature(image, "scale<float, 3>", "float*=pointer:float32; float=scalar:float32");
    assert_signature(image, "scale<short, -1>", "short*=pointer:int16; short=scalar:int16");
    assert_lacks(image->log, "__hr_");

    const hri_symbol *symbol = NULL;
    assert_int_equal(hri_image_find(image, "twice", true, &symbol), HR_ERROR_INVALID);
    assert_contains(hr_error_message(), "twice(int*)");
    assert_int_equal(hri_image_find(image, "scale", true, &symbol), HR_ERROR_INVALID);
    assert_int_equal(hri_image_find(image, "absent", true, &symbol), HR_ERROR_NOT_FOUND);
    assert_contains(hr_error_message(), "made_kernel");
    assert_int_equal(hri_image_find(image, "scale<int, 1>", true, &symbol), HR_ERROR_NOT_FOUND);
    assert_contains(hr_error_message(), "name_expressions");
}

static void variables_are_found_by_plain_and_qualified_name(void **state) {
    (void)state;
    const hri_image *image = build(
        REQUEST("__device__ int count; namespace n { __constant__ float table[4]; }"
                "template <class T> __device__ T slot;"
                "__global__ void k() { __shared__ int s[9]; s[count] = 1; printf(\"%d\", s[0]); }",
                .names = {"&slot<long>", "n::table"}));
    static const char *const names[] = {"count", "table", "n::table", "slot<long>", "&slot<long>"};
    const hri_symbol *symbol = NULL;
    for (size_t i = 0; i < HRI_COUNT(names); i++)
        assert_ok(hri_image_find(image, names[i], false, &symbol));
    assert_int_equal(hri_image_find(image, "count", true, &symbol), HR_ERROR_NOT_FOUND);
    assert_int_equal(image->symbol_count, 4);
    assert_true(image->has_mutable_globals);
    assert_false(build(REQUEST("__global__ void k(int n) { printf(\"hi\"); assert(n); }",
                               .options = {{"define_macro", "assert(x)="}}))
                     ->has_mutable_globals);
}

static void a_tensor_is_a_span_with_any_strides(void **state) {
    (void)state;
    const hri_image *image = build(
        REQUEST("#include <headrace/tensor.cuh>\n"
                "static_assert(sizeof(hr::tensor<char, 2>) == 40, \"\");"
                "__global__ void k(hr::tensor<const float, 2> in, hr::tensor<double, 0> out) {"
                "    out() = in(1, 2) + in.extent(0) + in.stride(1) + in.size() + *in.data() + "
                "in.rank(); }",
                .options = {{"std", "c++11"}}));
    assert_signature(image, "k",
                     "hr::tensor<const float, 2>=span:float32; hr::tensor<double, 0>=span:float64");
    const hri_parameter *in = kernel(image, "k")->signature->parameters;
    assert_true(in->element_is_const && in->span->any_stride && in->span->rank == 2);
    assert_true(in->span->axes[1].extent_offset == 16 && in->span->axes[1].stride_offset == 32);
    assert_string_equal(image->log, "");
}

static void an_mdspan_is_a_span_only_if_its_layout_is_known(void **state) {
    (void)state;
    hri_path folder;
    if (!hri_find_cccl(&folder)) skip();
    const hri_image *image = build(REQUEST(
        "#include <cuda/std/complex>\n#include <cuda/std/mdspan>\n"
        "using namespace cuda::std;"
        "template <class T> struct Scaled : default_accessor<T> { using offset_policy = Scaled; };"
        "__global__ void k(mdspan<float, dextents<int, 2>>,"
        "    mdspan<const double, extents<long, 3, dynamic_extent>, layout_stride>,"
        "    mdspan<complex<float>, dextents<unsigned short, 3>, layout_left>,"
        "    mdspan<float, dextents<int, 1>, layout_right, Scaled<float>>, complex<double>) {}"));
    const hri_parameter *found = kernel(image, "k")->signature->parameters;
    const hri_span_layout *right = found[0].span, *strided = found[1].span, *left = found[2].span;
    assert_true(right->order == HRI_SPAN_RIGHT && right->rank == 2 && right->index_size == 4);
    assert_true(right->pointer_offset == 0 && right->axes[0].extent_offset == 8 &&
                right->axes[1].extent_offset == 12 && !right->any_stride);
    assert_true(strided->order == HRI_SPAN_STRIDED && found[1].element_is_const);
    assert_true(strided->axes[0].fixed_extent == 3 && strided->axes[1].fixed_extent == -1);
    assert_true(strided->axes[1].extent_offset == 8 && strided->axes[0].stride_offset == 16 &&
                strided->axes[1].stride_offset == 24);
    assert_true(left->order == HRI_SPAN_LEFT && !left->index_is_signed && left->index_size == 2);
    assert_string_equal(hr_dtype_name(found[2].dtype).text, "complex64");
    assert_int_equal(found[3].kind, HRI_PARAMETER_STRUCT);
    assert_contains(summary(kernel(image, "k")->signature),
                    "cuda::std::complex<double>=scalar:complex128");
    assert_false(image->has_mutable_globals);
}

static void a_kernel_that_cannot_be_probed_costs_the_others_nothing(void **state) {
    (void)state;
    const hri_image *image =
        build(REQUEST("template <class T> struct Bad { typename T::missing x; };"
                      "__global__ void odd(Bad<int> *) {} __global__ void fine(int) {}"));
    assert_signature(image, "odd", "(none)");
    assert_signature(image, "fine", "int=scalar:int32");
}

int run_signature_suite(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_kind_of_parameter_is_described),
        TEST(elements_that_may_hold_a_pointer_are_told),
        TEST(narrow_floats_are_known_by_name),
        TEST(kernels_are_found_however_they_are_declared),
        TEST(variables_are_found_by_plain_and_qualified_name),
        TEST(a_tensor_is_a_span_with_any_strides),
        TEST(an_mdspan_is_a_span_only_if_its_layout_is_known),
        TEST(a_kernel_that_cannot_be_probed_costs_the_others_nothing),
    };
    return cmocka_run_group_tests_name("signatures", tests, NULL, NULL);
}
