headrace_layer(headrace_ptx src/backend/cpu/ptx/*.c)

# A column is read as whichever type an instruction names, and each rounding is the kernel's own.
target_compile_options(headrace_ptx PRIVATE
  -fno-strict-aliasing -ffp-contract=off -fno-math-errno -fno-trapping-math)

function(headrace_ptx_flags file)
  set_property(SOURCE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${file} APPEND PROPERTY COMPILE_OPTIONS ${ARGN})
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_definitions(headrace_ptx PRIVATE PTX_HAS_X86_LANES)
  headrace_ptx_flags(lanes_avx2.c -mavx2 -mfma)
  headrace_ptx_flags(lanes_avx512.c
    -mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma -mprefer-vector-width=512)
endif()

foreach(file lanes_baseline.c lanes_avx2.c lanes_avx512.c)
  headrace_ptx_flags(${file} $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
  if(HEADRACE_SANITIZE)
    # Checked loops do not vectorise, and unrolling them is slow.
    headrace_ptx_flags(${file} -O1)
  endif()
endforeach()

# These files touch a kernel's memory. Races there are the kernel's, and often intended.
foreach(file lanes_baseline.c lanes_avx2.c lanes_avx512.c access.c atomic.c)
  headrace_ptx_flags(${file} -fno-sanitize=thread)
endforeach()
