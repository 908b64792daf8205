/* Loading and linking PTX, and refusing what cannot run. */
#include <string.h>

#include "base/text.h"
#include "trial.h"

static hri_ptx_module *load(const char *text) {
    hri_ptx_module *module;
    assert_ok(hri_ptx_load(text, strlen(text), &module));
    return module;
}

static void expect_refusal(const char *text, hr_status status, const char *words) {
    hri_ptx_module *module;
    if (hri_ptx_load(text, strlen(text), &module) != status) fail_msg("%s", text);
    assert_null(module);
    expect_message(words);
}

TEST(a_kernel_is_described_by_what_it_can_reach) {
    hri_ptx_module *module = load(
        "\xef\xbb\xbf// caf\303\251\r\n" HEADER
        ".const .u32 table[5]; .shared .u32 unused[9]; .extern .func __hr_grid_sync();\r\n"
        ".func helper() { .shared .u64 s[3]; .local .u32 x[7]; .reg .b32 r; ld.const.u32 r, "
        "[table];"
        "st.shared.u32 [s], r; st.local.u32 [x], r; call __hr_grid_sync; }"
        ".entry k(.param .u8 a, .param .align 16 .b8 b[32], .param .u64 .ptr .global .align 1 c)"
        " .maxntid 8, 4, 2 .minnctapersm 1 { /* c */ call helper; } .entry plain() {}"
        ".section .debug_info { .b8 1 .b64 $L__a-$L__b }");
    const hri_ptx_kernel *kernel;
    assert_ok(hri_ptx_find_kernel(module, "k", &kernel));
    const hri_ptx_kernel_info *info = hri_ptx_describe(kernel);
    assert_string_equal(info->name, "k");
    assert_int_equal(info->parameter_count, 3);
    assert_memory_equal(info->parameter_offsets, ((uint32_t[]){0, 16, 48}), 12);
    assert_memory_equal(info->parameter_sizes, ((uint32_t[]){1, 32, 8}), 12);
    assert_int_equal(info->static_shared_size, 24);
    assert_int_equal(info->local_size, 28);
    assert_int_equal(info->constant_size, 20);
    assert_int_equal(info->max_threads, 64);
    assert_true(info->syncs_grid);
    assert_ok(hri_ptx_find_kernel(module, "plain", &kernel));
    assert_false(hri_ptx_describe(kernel)->syncs_grid);
    assert_int_equal(hri_ptx_find_kernel(module, "helper", &kernel), HR_ERROR_NOT_FOUND);
    hri_ptx_unload(module);
}

TEST(variables_start_with_their_initial_values) {
    hri_ptx_module *module =
        load(HEADER ".visible .global .f32 numbers[2][2] = {{1.5, 2}, {0f40400000}};"
                    ".const .u64 pointer = generic(numbers)+4;"
                    ".global .u8 packed[] = {7, 0xFF(numbers), 0xFF00(generic(numbers))};");
    void *numbers, *other;
    size_t size;
    assert_ok(hri_ptx_find_global(module, "numbers", &numbers, &size));
    assert_int_equal(size, 16);
    assert_memory_equal(numbers, ((float[]){1.5f, 2, 3, 0}), 16);
    assert_ok(hri_ptx_find_global(module, "pointer", &other, &size));
    assert_int_equal(*(uintptr_t *)other, (uintptr_t)numbers + 4);
    assert_ok(hri_ptx_find_global(module, "packed", &other, &size));
    assert_int_equal(size, 3);
    assert_memory_equal((char *)other + 1, (const void *)&numbers, 2);
    assert_int_equal(hri_ptx_find_global(module, "absent", &other, &size), HR_ERROR_NOT_FOUND);
    hri_ptx_unload(module);
}

#define GIVES(linkage, name, value) \
    linkage " .func (.reg .b32 r) " name "() { mov.b32 r, " #value "; }"

TEST(units_link_with_strong_symbols_over_weak_ones) {
    run((trial){.declarations = GIVES(".weak", "f", 1)
                    GIVES("", "own", 20) ".extern .func (.reg .b32 r) g(); .extern .global .u32 v; "
                                         ".weak .global .u64 w = v;",
                .body = "call (%r0), f; call (%r1), g; call (%r2), own; ld.global.u32 %r3, [v];"
                        "ld.global.u32 %r4, [w]; add.u32 %r0, %r0, %r1; add.u32 %r0, %r0, %r2;"
                        "add.u32 %r0, %r0, %r3; add.u32 %r0, %r0, %r4;",
                .other_units = HEADER GIVES(".visible", "f", 2)
                    GIVES("", "own", 300) ".visible .func (.reg .b32 r) g() { call (r), own; }"
                                          ".visible .global .u32 v = 4000, w = 50000;" HEADER GIVES(
                                              ".weak", "f", 3)});
    expect_results(64, 54322);
}

TEST(a_symbol_must_be_defined_exactly_once) {
    expect_refusal(HEADER ".extern .func f(); .entry k() { call f; }", HR_ERROR_COMPILE,
                   "`f` is used but never defined");
    expect_refusal(HEADER GIVES(".visible", "f", 1) HEADER GIVES(".visible", "f", 1),
                   HR_ERROR_COMPILE, "`f` is defined twice");
}

TEST(a_missing_feature_is_refused_by_name) {
    static const char *const cases[][2] = {
        {"txq.width.b32 %r0, [%d1];", "textures"},
        {"tcgen05.fence::before_thread_sync;", "tensor cores"},
        {"barrier.cluster.arrive;", "sm_90a"},
        {"mov.u32 %r0, %cluster_ctaid.x;", "sm_90a"},
        {"ld.shared::cluster.u32 %r0, [%d1];", "sm_90a"},
        {"call cudaLaunchDevice, (%d1);", "dynamic parallelism"},
        {"vadd4.u32.u32.u32 %r0, %r1, %r2, %r3;", "the instruction `vadd4.u32.u32.u32`"},
        {"min.xorsign.abs.f32 %r0, %r1, %r2;", "the instruction `min.xorsign.abs.f32`"},
        {"cvt.rn.satfinite.e4m3x2.f32 %h0, %r1, %r2;", "the instruction `cvt.rn.satfinite"},
        {".local .b8 x[600000];", "bytes of local memory"},
        {".shared .b8 s[2000000]; st.shared.u8 [s], 1;", "static shared memory"},
    };
    for (size_t i = 0; i < HRI_COUNT(cases); i++)
        expect_failure((trial){.declarations = ".extern .func cudaLaunchDevice(.param .b64 p);",
                               .body = cases[i][0]},
                       HR_ERROR_UNSUPPORTED, cases[i][1]);
}

TEST(only_kernels_that_reach_a_missing_feature_are_refused) {
    const char *fetch = ".func fetch() {\n.loc 1 4 0\ntxq.width.b32 r, [t]; }\n.file 1 \"a.cu\"";
    run((trial){.declarations = fetch, .body = "mov.b32 %r0, 1;"});
    expect_results(64, 1);
    expect_failure((trial){.declarations = fetch, .body = "call fetch;"}, HR_ERROR_UNSUPPORTED,
                   "(`txq.width.b32`), which kernel `k` uses at a.cu:4");
}

TEST(ptx_from_nvidias_compiler_is_refused) {
    expect_refusal(HEADER "//\n// Generated by NVIDIA NVVM Compiler\n//\n" HEADER,
                   HR_ERROR_UNSUPPORTED, "compile the CUDA source for the CPU device");
}

#define IN_KERNEL(text) HEADER ".entry k(.param .u32 p) { .reg .b32 r<2>; .reg .b64 d; " text " }"

TEST(malformed_text_is_refused_with_its_line) {
    static const char *const cases[][2] = {
        {"", "starts with `.version`"},
        {".version 7.0 .address_size 32", ".address_size 64"},
        {HEADER ".entry k() {", "line 4 of the PTX: expected a name, but the text ends"},
        {HEADER ".global .u32 x[1] = {1, 2};", "too many initial values"},
        {HEADER ".global .u32 x[99999999999];", "over the limit"},
        {HEADER ".global .align 3 .u32 x;", "power of two"},
        {HEADER ".global .u64 x = 99999999999999999999;", "too large"},
        {HEADER ".global .u32 x; .func x();", "two kinds"},
        {HEADER ".entry k(.param .b8 p[40000]) {}", "limit of 32764 bytes"},
        {HEADER ".file 1 \"a", "closing quote"},
        {IN_KERNEL("add.u32 r0, r1, r2;"), "`r2` is not declared"},
        {IN_KERNEL("add.u32 r0, r1;"), "too few operands"},
        {IN_KERNEL("add.u32 r0, r1, r1, r1;"), "too many operands"},
        {IN_KERNEL("add.u64 d, d, r1;"), "too narrow"},
        {IN_KERNEL("mov.u32 1, r1;"), "not a register"},
        {IN_KERNEL("ld.u32 r0, d;"), "brackets"},
        {IN_KERNEL("ld.param.u32 r0, [p+8];"), "outside its parameter"},
        {IN_KERNEL("bra nowhere;"), "`nowhere` is not defined"},
        {IN_KERNEL("a: a:"), "declared twice"},
        {IN_KERNEL("@r0 ret;"), "not a predicate"},
    };
    for (size_t i = 0; i < HRI_COUNT(cases); i++)
        expect_refusal(cases[i][0], HR_ERROR_COMPILE, cases[i][1]);
}

static hri_text repeated(const char *start, const char *piece, int count) {
    hri_text text = {0};
    hri_text_add(&text, start);
    while (count--)
        hri_text_add(&text, piece);
    return text;
}

TEST(deep_nesting_is_refused) {
    hri_text braces = repeated(HEADER ".entry k() ", "{", 100000);
    hri_text brackets = repeated(HEADER ".global .u32 x = ", "-(", 100000);
    expect_refusal(braces.data, HR_ERROR_COMPILE, "nested over 64 deep");
    expect_refusal(brackets.data, HR_ERROR_COMPILE, "nested too deeply");
    hri_text_free(&braces);
    hri_text_free(&brackets);
}

TEST(a_kernel_with_very_many_branches_runs) {
    hri_text body = repeated("setp.lt.u32 %p0, %t, 9; top:", "@%p0 add.u32 %r0, %r0, 1;", 20000);
    hri_text_add(&body, "setp.eq.u32 %p1, %r0, 20000; @%p1 bra top;");
    run((trial){.body = body.data});
    expect_results(64, i < 9 ? 40000 : 0);
    hri_text_free(&body);
}

TEST(any_beginning_of_a_module_loads_or_is_refused) {
    const char *text =
        IN_KERNEL("a: ld.param.u32 r0, [p]; { .reg .pred q; setp.lt.f32 q, r0, 1e-3; @!q "
                  "bra a; }") ".global .u64 x[2] = {k, 0xff}; .file 1 \"a\\\\b\" /* end */";
    for (size_t size = 0; size <= strlen(text); size++) {
        hri_ptx_module *module;
        const hr_status status = hri_ptx_load(text, size, &module);
        assert_true(status == HR_OK || (status == HR_ERROR_COMPILE && size < strlen(text)));
        hri_ptx_unload(module);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_is_described_by_what_it_can_reach),
        cmocka_unit_test(variables_start_with_their_initial_values),
        cmocka_unit_test(units_link_with_strong_symbols_over_weak_ones),
        cmocka_unit_test(a_symbol_must_be_defined_exactly_once),
        cmocka_unit_test(a_missing_feature_is_refused_by_name),
        cmocka_unit_test(only_kernels_that_reach_a_missing_feature_are_refused),
        cmocka_unit_test(ptx_from_nvidias_compiler_is_refused),
        cmocka_unit_test(malformed_text_is_refused_with_its_line),
        cmocka_unit_test(deep_nesting_is_refused),
        cmocka_unit_test(a_kernel_with_very_many_branches_runs),
        cmocka_unit_test(any_beginning_of_a_module_loads_or_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
