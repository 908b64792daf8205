file(GLOB examples CONFIGURE_DEPENDS *.c)
list(FILTER examples EXCLUDE REGEX "/poisson\\.c$")
foreach(source ${examples})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE headrace m)
  add_test(NAME example_${name} COMMAND ${name})
  set_tests_properties(example_${name} PROPERTIES ENVIRONMENT HEADRACE_CACHE_DIR=${PROJECT_BINARY_DIR}/cache)
endforeach()

# poisson.c needs nvcc and the CUDA runtime of the same toolkit.
find_program(HEADRACE_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(HEADRACE_NVCC)
  file(REAL_PATH ${HEADRACE_NVCC} nvcc)
  cmake_path(SET toolkit NORMALIZE ${nvcc}/../..)
  find_path(HEADRACE_CUDART_INCLUDE cuda_runtime_api.h HINTS ${toolkit} PATHS /usr/local/cuda
    PATH_SUFFIXES include)
  find_library(HEADRACE_CUDART NAMES cudart cudart_static HINTS ${toolkit} PATHS /usr/local/cuda
    PATH_SUFFIXES lib64 lib)
endif()

# It runs only with HEADRACE_TEST_GPU=1, and then it fails if it could not be built.
set(on_gpu sh -c "test \"$HEADRACE_TEST_GPU\" = 1 || exit 77\nexec \"$@\"" sh)
if(HEADRACE_NVCC AND HEADRACE_CUDART AND HEADRACE_CUDART_INCLUDE)
  add_executable(poisson poisson.c)
  target_include_directories(poisson SYSTEM PRIVATE ${HEADRACE_CUDART_INCLUDE})
  target_link_libraries(poisson PRIVATE headrace ${HEADRACE_CUDART} Threads::Threads m rt ${CMAKE_DL_LIBS})
  # A test makes the cubin, so that an nvcc which dislikes the host's compiler breaks no build.
  add_test(NAME example_poisson_cubin COMMAND ${HEADRACE_NVCC} -cubin -arch=native
    -o poisson.cubin ${CMAKE_CURRENT_SOURCE_DIR}/poisson.cu)
  add_test(NAME example_poisson COMMAND ${on_gpu} $<TARGET_FILE:poisson> poisson.cubin)
  set_tests_properties(example_poisson_cubin PROPERTIES FIXTURES_SETUP poisson_cubin)
  set_tests_properties(example_poisson PROPERTIES FIXTURES_REQUIRED poisson_cubin)
else()
  add_test(NAME example_poisson COMMAND ${on_gpu} sh -c "echo nvcc or cudart was not found && false")
endif()
set_tests_properties(example_poisson PROPERTIES SKIP_RETURN_CODE 77)
