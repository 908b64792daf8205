#include "trial.h"

#include <stdlib.h>
#include <string.h>

#include "backend/cpu/ptx/ir/lanes.h"
#include "base/text.h"

uint32_t results[RESULTS];

static hr_status write_source(const trial *t, char **source) {
    hri_text text = {0};
    hri_text_format(
        &text,
        HEADER
        "%s\n.visible .entry k(.param .u64 a, .param .u64 b, .param .u64 out) {\n"
        ".reg .pred %%p<8>; .reg .b16 %%h<8>; .reg .b32 %%r<16>, %%t, %%i;"
        ".reg .b64 %%d<16>, %%a, %%b, %%out, %%at;"
        "ld.param.u64 %%a, [a]; ld.param.u64 %%b, [b]; ld.param.u64 %%at, [out];"
        "mad.lo.u32 %%t, %%tid.y, %%ntid.x, %%tid.x; mad.lo.u32 %%i, %%ctaid.x, %%ntid.x, %%t;"
        "mad.wide.u32 %%out, %%i, 4, %%at; mov.b32 %%r0, 0;\n"
        "%s\nst.global.u32 [%%out], %%r0;\n}\n%s",
        t->declarations ? t->declarations : "", t->body, t->other_units ? t->other_units : "");
    return hri_text_take(&text, source);
}

static hr_status launch(const trial *t, const hri_ptx_kernel *kernel) {
    const argument arguments[] = {
        t->a, t->b, {t->results ? t->results : results, sizeof results, false}};
    uintptr_t parameters[3];
    hri_ptx_array arrays[3];
    hri_ptx_launch whole = t->launch;
    for (uint32_t i = 0; i < 3; i++) {
        parameters[i] = (uintptr_t)arguments[i].data;
        if (arguments[i].size)
            arrays[whole.array_count++] = (hri_ptx_array){parameters[i],
                                                          parameters[i] + arguments[i].size,
                                                          i,
                                                          arguments[i].is_read_only,
                                                          !arguments[i].is_read_only,
                                                          false};
    }
    whole.kernel = kernel;
    whole.parameters = parameters;
    whole.arrays = arrays;
    whole.grid[0] = t->blocks ? t->blocks : 1;
    whole.block[0] = t->threads ? t->threads : 64;
    for (int axis = 1; axis < 3; axis++) {
        whole.grid[axis] += !whole.grid[axis];
        whole.block[axis] += !whole.block[axis];
    }
    return hri_ptx_run(&whole);
}

hr_status attempt(trial t) {
    char *source;
    hri_ptx_module *module;
    const hri_ptx_kernel *kernel;
    if (!t.results) memset(results, 0, sizeof results);
    HRI_TRY(write_source(&t, &source));
    hr_status status = hri_ptx_load(source, strlen(source), &module);
    free(source);
    if (status == HR_OK) status = hri_ptx_find_kernel(module, "k", &kernel);
    if (status == HR_OK) status = launch(&t, kernel);
    hri_ptx_unload(module);
    return status;
}

void run(trial t) {
    if (attempt(t) != HR_OK) fail_msg("%s\n%s", t.body, hr_error_message());
}

void expect_message(const char *words) {
    if (!strstr(hr_error_message(), words)) fail_msg("no \"%s\" in: %s", words, hr_error_message());
}

void expect_failure(trial t, hr_status status, const char *words) {
    const hr_status got = attempt(t);
    if (got != status)
        fail_msg("%s\ngave status %d, not %d: %s", t.body, got, status,
                 got ? hr_error_message() : "");
    expect_message(words);
}

void evaluate(const char *instructions, uint64_t (*rows)[4], uint32_t count) {
    hri_text body = {0};
    hri_text_format(&body,
                    "mov.b32 %%r9, %%t; row: setp.ge.u32 %%p7, %%r9, %u; @%%p7 ret;"
                    "mad.wide.u32 %%d9, %%r9, 32, %%a;"
                    "ld.u64 %%d1, [%%d9+8]; ld.v2.u64 {%%d2, %%d3}, [%%d9+16];"
                    "cvt.u32.u64 %%r1, %%d1; cvt.u32.u64 %%r2, %%d2; cvt.u32.u64 %%r3, %%d3;"
                    "cvt.u16.u64 %%h1, %%d1; cvt.u16.u64 %%h2, %%d2; cvt.u16.u64 %%h3, %%d3;"
                    "mov.b64 %%d0, 0; mov.b32 %%r0, 0; mov.b16 %%h0, 0; mov.pred %%p0, 0; {%s;}"
                    "cvt.u64.u32 %%d8, %%r0; or.b64 %%d0, %%d0, %%d8;"
                    "cvt.u64.u16 %%d8, %%h0; or.b64 %%d0, %%d0, %%d8;"
                    "selp.b64 %%d0, 1, %%d0, %%p0; st.u64 [%%d9], %%d0;"
                    "add.u32 %%r9, %%r9, %%ntid.x; bra row;",
                    count, instructions);
    run((trial){.body = body.data,
                .threads = count < 256 ? count : 256,
                .a = {rows, count * sizeof *rows, false}});
    hri_text_free(&body);
}

void for_each_vector_width(void (*check)(void)) {
    const ptx_lanes *done = NULL;
    for (unsigned bits = 128; bits <= 512; bits *= 2) {
        hri_ptx_vector_limit = bits;
        if (hri_ptx_choose_lanes() != done) check();
        done = hri_ptx_choose_lanes();
    }
}

uint64_t next_random(uint64_t *state) {
    uint64_t mixed = *state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}
