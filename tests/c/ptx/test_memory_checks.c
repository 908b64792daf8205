/* The checks on memory that are always on. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "trial.h"

#define OWN(base) "mad.wide.u32 %d1, %t, 4, " base ";"
#define STORE_OWN OWN("%a") "st.u32 [%d1], 1;"

/* Takes an address through memory, after which nothing tells where it came from. */
#define HIDE ".local .u64 hidden; st.local.u64 [hidden], %d1; ld.local.u64 %d1, [hidden];"

static _Alignas(16) uint32_t words[512];

static void check_overruns(void) {
    for (uint32_t count = 1; count < 256; count += 37) {
        words[count] = 0;
        char expected[128];
        snprintf(expected, sizeof expected,
                 "thread (%u, 0, 0): out-of-bounds write of 4 bytes at byte %u of argument 1",
                 count, count * 4);
        expect_fault(expected, .body = STORE_OWN, .threads = 256,
                     .a = {words, count * sizeof *words, false}, .b = {words + count, 1024, false});
        assert_int_equal(words[count], 0);
    }
    expect_fault("read of 4 bytes at byte -4 of argument 2",
                 .body = OWN("%b") "ld.u32 %r0, [%d1+-4];", .a = {words, 4, false},
                 .b = {words + 1, 1024, false});
    expect_fault("thread (32, 0, 0): out-of-bounds", .threads = 160, .a = ARRAY(words),
                 .body = "cvt.u64.u32 %d1, %warpid; mad.lo.u64 %d1, %d1, 0x4000000000000000, %a; "
                         "ld.u32 %r0, [%d1];");
    expect_fault("atomic update of 4 bytes at byte 2048", .body = "red.add.u32 [%a+2048], 1;",
                 .a = ARRAY(words));
}

TEST(running_off_one_argument_into_the_next_is_a_fault) {
    for_each_vector_width(check_overruns);
}

TEST(a_pointer_keeps_its_bounds_through_calls_and_loops) {
    expect_fault("byte 64 of argument 1", .a = {words, 64, false}, .b = {words + 16, 1024, false},
                 .declarations = ".func clear(.param .b64 p) { .reg .b64 at; ld.param.u64 at, [p];"
                                 "more: st.u32 [at], 0; add.u64 at, at, 4; bra more; }",
                 .body = "{ .param .b64 p; st.param.b64 [p], %a; call clear, (p); }");
}

TEST(a_pointer_made_from_two_arrays_may_reach_either) {
    words[0] = 5;
    words[100] = 6;
    const trial both = {.a = {words, 4, false}, .b = {words + 100, 4, false}};
    trial t = both;
    t.body = "setp.lt.u32 %p0, %t, 9; selp.b64 %d1, %a, %b, %p0; ld.u32 %r0, [%d1];";
    run(t);
    expect_results(64, i < 9 ? 5 : 6);
    t.body = "mov.b64 %d1, %a; setp.lt.u32 %p0, %t, 9; @!%p0 mov.b64 %d1, %b; ld.u32 %r0, [%d1];";
    run(t);
    expect_results(64, i < 9 ? 5 : 6);
    t.body = "sub.u64 %d1, %b, %a; add.u64 %d1, %a, %d1; ld.u32 %r0, [%d1];";
    run(t);
    expect_results(64, 6);
    t.body = "add.u64 %d1, %a, 4;" HIDE "ld.u32 %r0, [%d1];";
    expect_failure(t, HR_ERROR_DEVICE, "byte 4 of argument 1");
}

TEST(the_unused_end_of_a_vector_may_lie_past_the_array) {
    words[2] = 4;
    run((trial){.body = "ld.v4.u32 {%r1, %r2, %r0, %r3}, [%a];", .a = {words, 12, false}});
    expect_results(64, 4);
    expect_fault("at byte 12", .body = "ld.v4.u32 {%r1, %r2, %r3, %r0}, [%a];",
                 .a = {words, 12, false});
}

TEST(a_misaligned_access_is_a_fault) {
    expect_fault("misaligned read of 4 bytes at byte 2", .body = "ld.u32 %r0, [%a+2];",
                 .a = ARRAY(words));
    expect_fault("thread (1, 0, 0): misaligned write of 16 bytes", .a = ARRAY(words),
                 .body = OWN("%a") "st.v4.u32 [%d1], {1, 2, 3, 4};");
    expect_fault("thread (32, 0, 0): misaligned", .threads = 160, .a = ARRAY(words),
                 .body = "add.u64 %d1, %a, 0; cvt.u64.u32 %d2, %warpid; add.u64 %d1, %d1, %d2; "
                         "ld.u32 %r0, [%d1];");
    expect_fault("misaligned", .body = ".shared .u64 s[2]; ld.shared.u64 %d0, [s+4];");
}

TEST(a_write_to_what_is_read_only_is_a_fault) {
    expect_fault("argument 1, which is read-only", .body = STORE_OWN,
                 .a = {words, sizeof words, true});
    expect_fault("constant variable `c`, which is read-only", .declarations = ".const .u32 c;",
                 .body = "cvta.const.u64 %d1, c;" HIDE "st.u32 [%d1], 1;");
    expect_fault("parameters, which is read-only", .body = "st.param.u64 [a], 1;");
}

TEST(each_variable_has_its_own_bounds) {
    expect_fault(
        "byte 240 of the shared variable `tile`, which has 240 bytes",
        .body = ".shared .u32 _ZZ1kPfE4tile[60], after[60]; st.shared.u32 [after], 1;"
                "mov.u32 %r1, _ZZ1kPfE4tile; mad.lo.u32 %r1, %t, 4, %r1; st.shared.u32 [%r1], 1;");
    expect_fault("byte 128 of dynamic shared memory, which has 128 bytes",
                 .launch.dynamic_shared_size = 128,
                 .declarations = ".extern .shared .align 4 .b8 s[];",
                 .body = OWN("s") "st.shared.u32 [%d1], 1;");
    expect_fault("byte 16 of local memory",
                 .body = ".local .u32 x[4];" OWN("x") "st.local.u32 [%d1], 1;");
    expect_fault("byte 8 of the device variable `g`", .declarations = ".global .u32 g[2];",
                 .body = OWN("g") "ld.global.u32 %r0, [%d1];");
    expect_fault("in shared memory, outside every variable", .body = "ld.shared.u32 %r0, [0];");
    expect_fault("not in the instruction's address space",
                 .body = ".shared .u32 s; cvta.shared.u64 %d1, s; ld.global.u32 %r0, [%d1];");
}

/* The first 64 words are live, the next 64 freed, and the rest between allocations. */
static hri_ptx_residence locate(uintptr_t address, uintptr_t *begin, uintptr_t *end) {
    const uintptr_t offset = address - (uintptr_t)words;
    if (offset >= sizeof words) return HRI_PTX_FOREIGN;
    *begin = address - offset % 256;
    *end = *begin + 256;
    return offset < 256 ? HRI_PTX_LIVE : offset < 512 ? HRI_PTX_FREED : HRI_PTX_BETWEEN;
}

TEST(a_bare_address_is_checked_against_the_devices_allocations) {
    const hri_ptx_launch opaque = {.is_opaque = true, .locate = locate};
    run((trial){.body = STORE_OWN, .a.data = words, .launch = opaque});
    assert_int_equal(words[63], 1);
    expect_fault("thread (64, 0, 0): out-of-bounds write of 4 bytes at byte 256 of an allocation",
                 .body = STORE_OWN, .threads = 65, .a.data = words, .launch = opaque);
    expect_fault("use after free", .body = STORE_OWN, .a.data = words + 64, .launch = opaque);
    expect_fault("use after free", .body = STORE_OWN, .a = {words + 64, 256, false},
                 .launch = opaque);
    expect_fault("in no array or allocation", .body = STORE_OWN, .a.data = words + 128,
                 .launch = opaque);
}

TEST(the_hosts_memory_is_reached_only_where_it_is_mapped) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(
        mprotect(pages + page, page, PROT_NONE) | mprotect(pages + 2 * page, page, PROT_READ), 0);
    run((trial){.body = STORE_OWN, .a.data = pages, .launch.is_opaque = true});
    assert_int_equal(pages[252], 1);
    expect_fault("in no array", .body = STORE_OWN, .a.data = pages);
    expect_fault("thread (2, 0, 0): out-of-bounds", .body = STORE_OWN, .a.data = pages + page - 8,
                 .launch.is_opaque = true);
    expect_fault("read-only", .body = STORE_OWN, .a.data = pages + 2 * page,
                 .launch.is_opaque = true);
    expect_fault("null pointer", .body = STORE_OWN, .launch.is_opaque = true);
    munmap(pages, 3 * page);
}

#define FILES ".file 1 \"caf\\303\\251.cu\"\n.file 2 \"/headrace/include/builtin/atomics.h\"\n"

TEST(a_fault_names_the_kernel_the_users_line_the_block_and_the_thread) {
    expect_fault(
        "kernel `shown` at caf\303\251.cu:7, block (2, 0, 0), thread (1, 3, 0): ", .blocks = 3,
        .threads = 4, .launch = {.name = "shown", .block[1] = 5}, .other_units = FILES,
        .body = "setp.eq.u32 %p0, %t, 13; setp.eq.and.u32 %p0, %ctaid.x, 2, %p0;\n.loc 1 7 1\n@%p0 "
                "trap;");
    expect_fault(".cu:7,", .other_units = FILES, .body = ".loc 1 7 1\n.loc 2 30 1\ntrap;");
    expect_fault(".cu:7,", .other_units = FILES,
                 .body = ".loc 2 30 1, function_name f, inlined_at 1 7 1\n.loc 1 9 1\n"
                         ".loc 2 40 1, function_name g, inlined_at 2 30 1\ntrap;");
    expect_fault(".cu:7,", .other_units = FILES,
                 .declarations = ".func inner() {\n.loc 2 30 1\ntrap; }",
                 .body = ".loc 1 7 1\ncall inner;");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(running_off_one_argument_into_the_next_is_a_fault),
        cmocka_unit_test(a_pointer_keeps_its_bounds_through_calls_and_loops),
        cmocka_unit_test(a_pointer_made_from_two_arrays_may_reach_either),
        cmocka_unit_test(the_unused_end_of_a_vector_may_lie_past_the_array),
        cmocka_unit_test(a_misaligned_access_is_a_fault),
        cmocka_unit_test(a_write_to_what_is_read_only_is_a_fault),
        cmocka_unit_test(each_variable_has_its_own_bounds),
        cmocka_unit_test(a_bare_address_is_checked_against_the_devices_allocations),
        cmocka_unit_test(the_hosts_memory_is_reached_only_where_it_is_mapped),
        cmocka_unit_test(a_fault_names_the_kernel_the_users_line_the_block_and_the_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
