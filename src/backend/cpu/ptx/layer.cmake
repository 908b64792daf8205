headrace_layer(headrace_ptx src/backend/cpu/ptx/*.c)

# A column is read as whichever type an instruction names, and each rounding is the kernel's own.
target_compile_options(headrace_ptx PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3>
  -fno-strict-aliasing -ffp-contract=off -fno-math-errno -fno-trapping-math
  $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)

function(headrace_ptx_flags file)
  set_property(SOURCE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${file} APPEND PROPERTY COMPILE_OPTIONS ${ARGN})
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_definitions(headrace_ptx PRIVATE PTX_HAS_X86_LANES)
  headrace_ptx_flags(run/lanes_avx2.c -mavx2 -mfma)
  headrace_ptx_flags(run/lanes_avx512.c
    -mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma -mprefer-vector-width=512)
endif()

# Checked loops do not vectorise, and unrolling them is slow.
if(HEADRACE_SANITIZE)
  foreach(file run/lanes_baseline.c run/lanes_avx2.c run/lanes_avx512.c)
    headrace_ptx_flags(${file} -O1)
  endforeach()
endif()

# These files touch a kernel's memory. Races there are the kernel's, and often intended.
foreach(file run/lanes_baseline.c run/lanes_avx2.c run/lanes_avx512.c run/access.c run/atomic.c
  run/unwritten.c run/matrix.c run/bulk.c)
  headrace_ptx_flags(${file} -fno-sanitize=thread)
endforeach()

option(HEADRACE_FUZZ "Build the PTX interpreter's fuzzer (needs clang)" OFF)
if(HEADRACE_FUZZ)
  target_compile_options(headrace_ptx PRIVATE -fsanitize=fuzzer-no-link)
  add_executable(fuzz_interpreter ${PROJECT_SOURCE_DIR}/tests/c/ptx/fuzz_interpreter.c)
  target_link_libraries(fuzz_interpreter PRIVATE headrace_ptx headrace_base)
  target_link_options(fuzz_interpreter PRIVATE -fsanitize=fuzzer)
  foreach(file run/lanes_baseline.c run/lanes_avx2.c run/lanes_avx512.c ir/scalar.c)
    headrace_ptx_flags(${file} -fno-sanitize=fuzzer-no-link)
  endforeach()
endif()

if(HEADRACE_TESTS)
  cmake_language(DEFER CALL target_link_options ptx_allocation_failures PRIVATE
    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign)
endif()
