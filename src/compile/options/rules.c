/* Every option. docs/compiling.md and the Python dataclasses list the same names. */
#include "compile/options/settings.h"

#define RULE(option, kind, ...) {.name = #option, .type = HRI_OPTION_##kind, __VA_ARGS__}

/* On the CPU device these cannot change what a program computes, so they are taken and dropped. */
#define TUNING .clang = "", .clang_off = ""

/* nvcc has no such flag, and needs none to do what is asked or to give the same code. */
#define NOT_NVCC .is_not_for_nvcc = true

/* source/unit.c acts on these, in the same way for every compiler. */
#define IN_THE_UNIT .nvrtc = "", .clang = ""

#define NVVM_ONLY "it is for NVVM IR, which Headrace does not compile"

const hri_option_rule hri_option_rules[] = {
    RULE(name, TEXT, .nvrtc = "", .linker = "", .clang = ""),
    RULE(arch, TEXT, .nvrtc = "", .linker = "", .clang = ""),
    RULE(no_cache, SWITCH, .nvrtc = "", .linker = "-no-cache", .clang = "", .skips_cache = true),

    /* The language and the preprocessor. */
    RULE(std, TEXT, .nvrtc = "--std=", .clang = "-std="),
    RULE(define_macro, LIST, IN_THE_UNIT),
    RULE(undefine_macro, LIST, IN_THE_UNIT),
    RULE(include_path, LIST, IN_THE_UNIT),
    RULE(pre_include, LIST, IN_THE_UNIT),
    RULE(no_source_include, SWITCH, IN_THE_UNIT),
    RULE(device_as_default_execution_space, SWITCH, .nvrtc = "-default-device", .clang = "",
         NOT_NVCC),
    RULE(device_int128, SWITCH, .nvrtc = "--device-int128", .clang = "-D__CUDACC_RTC_INT128__",
         NOT_NVCC),
    RULE(device_float128, SWITCH, .nvrtc = "--device-float128", NOT_NVCC),
    RULE(builtin_move_forward, BOOLEAN, .nvrtc = "--builtin-move-forward=", .clang = "", NOT_NVCC),
    RULE(builtin_initializer_list, BOOLEAN, .nvrtc = "--builtin-initializer-list=", .clang = "",
         NOT_NVCC),

    /* Arithmetic. */
    RULE(ftz, BOOLEAN, .nvrtc = "--ftz=", .linker = "-ftz=",
         .clang = "-fgpu-flush-denormals-to-zero", .clang_off = ""),
    RULE(prec_div, BOOLEAN, .nvrtc = "--prec-div=", .linker = "-prec-div=", .clang = "",
         .clang_off = "-mllvm -nvptx-prec-divf32=1"),
    RULE(prec_sqrt, BOOLEAN, .nvrtc = "--prec-sqrt=", .linker = "-prec-sqrt=", .clang = "",
         .clang_off = ""), /* false allows a rough root, and an exact one is within that */
    RULE(fma, BOOLEAN, .nvrtc = "--fmad=", .linker = "-fma=", .clang = "",
         .clang_off = "-ffp-contract=off"),
    RULE(use_fast_math, SWITCH, .nvrtc = "--use_fast_math", .clang = ""),

    /* Linking. */
    RULE(relocatable_device_code, SWITCH, .nvrtc = "--relocatable-device-code=true", .clang = ""),
    RULE(link_time_optimization, SWITCH, .nvrtc = "", .linker = "", .clang = ""),
    RULE(ptx, SWITCH, .linker = "", .clang = ""),
    RULE(extensible_whole_program, SWITCH, .nvrtc = "--extensible-whole-program", TUNING),
    RULE(gen_opt_lto, SWITCH, .nvrtc = "--gen-opt-lto", TUNING),
    RULE(kernels_used, LIST, .linker = "-kernels-used=", TUNING),
    RULE(variables_used, LIST, .linker = "-variables-used=", TUNING),
    RULE(optimize_unused_variables, SWITCH, .linker = "-optimize-unused-variables", TUNING),

    /* Code generation. */
    RULE(debug, SWITCH, .nvrtc = "--device-debug", .linker = "-g", TUNING),
    RULE(overlap_launches, BOOLEAN, .nvrtc = "", TUNING),
    RULE(lineinfo, SWITCH, .nvrtc = "--generate-line-info", .linker = "-lineinfo", TUNING),
    RULE(device_code_optimize, SWITCH, .nvrtc = "--dopt=on", TUNING),
    RULE(incremental, SWITCH, .linker = "-r"),
    RULE(optimization_level, NUMBER, .linker = "-O", TUNING),
    RULE(max_register_count, NUMBER,
         .nvrtc = "--maxrregcount=", .linker = "-maxrregcount=", TUNING),
    RULE(ptxas_options, LIST, .nvrtc = "--ptxas-options=", .linker = "-Xptxas=", TUNING),
    RULE(extra_device_vectorization, SWITCH, .nvrtc = "--extra-device-vectorization", TUNING),
    RULE(restrict, SWITCH, .nvrtc = "--restrict", TUNING),
    RULE(split_compile, NUMBER, .nvrtc = "--split-compile=", .linker = "-split-compile=", TUNING),
    RULE(split_compile_extended, NUMBER, .linker = "-split-compile-extended=", TUNING),
    RULE(minimal, SWITCH, .nvrtc = "--minimal", TUNING, NOT_NVCC),
    RULE(ofast_compile, TEXT, .nvrtc = "--Ofast-compile=", TUNING),
    RULE(frandom_seed, TEXT, .nvrtc = "--frandom-seed=", TUNING),
    RULE(numba_debug, SWITCH, .nvrtc = "--numba-debug", NOT_NVCC),

    /* The log. */
    RULE(disable_warnings, SWITCH, .nvrtc = "--disable-warnings", .clang = "-w"),
    RULE(brief_diagnostics, BOOLEAN,
         .nvrtc = "--brief-diagnostics=", .clang = "-fno-caret-diagnostics", .clang_off = ""),
    RULE(no_display_error_number, SWITCH, .nvrtc = "--no-display-error-number",
         .clang = "-fno-diagnostics-show-option"),
    RULE(optimization_info, TEXT, .nvrtc = "--optimization-info=", .clang = "-Rpass="),
    RULE(diag_error, LIST, .nvrtc = "--diag-error="),
    RULE(diag_suppress, LIST, .nvrtc = "--diag-suppress=", TUNING),
    RULE(diag_warn, LIST, .nvrtc = "--diag-warn=", TUNING),
    RULE(verbose, SWITCH, .linker = "-verbose", TUNING),
    RULE(time, TEXT, .nvrtc = "--time=", .skips_cache = true),
    RULE(time, SWITCH, .linker = "-time", .skips_cache = true),
    RULE(fdevice_time_trace, TEXT, .nvrtc = "--fdevice-time-trace=", .skips_cache = true),

    /* Precompiled headers. */
    RULE(pch, SWITCH, .nvrtc = "--pch", TUNING, .skips_cache = true, NOT_NVCC),
    RULE(create_pch, TEXT, .nvrtc = "--create-pch=", .skips_cache = true, NOT_NVCC),
    RULE(use_pch, TEXT, .nvrtc = "--use-pch=", .skips_cache = true, NOT_NVCC),
    RULE(pch_dir, TEXT, .nvrtc = "--pch-dir=", TUNING, NOT_NVCC),
    RULE(pch_verbose, BOOLEAN, .nvrtc = "--pch-verbose=", TUNING, NOT_NVCC),
    RULE(pch_messages, BOOLEAN, .nvrtc = "--pch-messages=", TUNING, NOT_NVCC),
    RULE(instantiate_templates_in_pch, BOOLEAN, .nvrtc = "--instantiate-templates-in-pch=", TUNING,
         NOT_NVCC),

    RULE(fdevice_syntax_only, SWITCH, .nvrtc = "", .refusal = "it makes no code"),
    RULE(use_bundled_headers, SWITCH, .nvrtc = "",
         .refusal = "the headers that were installed with NVRTC are found without it"),
    RULE(use_libdevice, SWITCH, .nvrtc = "", .refusal = NVVM_ONLY),
    RULE(extra_sources, LIST, .nvrtc = "", .refusal = NVVM_ONLY),
};

const size_t hri_option_rule_count = HRI_COUNT(hri_option_rules);
