# Finds the two sets of headers that the library needs: DLPack's, and for the GPU back end, CUDA's.
# Each may come from the system or from a package of the Python that CMake finds.

find_package(Python 3.10 QUIET COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module)
set(site_folders)
if(Python_Interpreter_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(*sys.path, sep=';', end='')"
    OUTPUT_VARIABLE site_folders)
  list(FILTER site_folders INCLUDE REGEX ".")
endif()

function(is_recent_dlpack result header)
  file(STRINGS ${header} recent REGEX "#define DLPACK_MINOR_VERSION ([2-9]|[1-9][0-9])")
  file(STRINGS ${header} major REGEX "#define DLPACK_MAJOR_VERSION 1$")
  if(NOT recent OR NOT major)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# pip removes the packages that it builds with, so a remembered path may be gone.
if(NOT EXISTS "${HEADRACE_DLPACK_HEADER}")
  unset(HEADRACE_DLPACK_HEADER CACHE)
endif()
if(NOT EXISTS "${HEADRACE_CUDA_INCLUDE}")
  unset(HEADRACE_CUDA_INCLUDE CACHE)
endif()

find_file(HEADRACE_DLPACK_HEADER dlpack.h VALIDATOR is_recent_dlpack
  HINTS ${site_folders} $ENV{CONDA_PREFIX}/include
  PATH_SUFFIXES dlpack tvm_ffi/include/dlpack tvm_ffi/3rdparty/dlpack/include/dlpack
                torch/include/ATen)
if(NOT HEADRACE_DLPACK_HEADER)
  message(FATAL_ERROR "dlpack.h 1.2 or later was not found. Run `pip install apache-tvm-ffi`, "
    "install conda-forge's dlpack, or pass -DHEADRACE_DLPACK_HEADER=/path/to/dlpack.h.")
endif()
# The header is reached through a folder of its own, as its neighbours are other projects'.
set(HEADRACE_DLPACK_INCLUDE ${PROJECT_BINARY_DIR}/dlpack)
file(CONFIGURE OUTPUT ${HEADRACE_DLPACK_INCLUDE}/dlpack/dlpack.h
  CONTENT "#include \"@HEADRACE_DLPACK_HEADER@\"\n" @ONLY)

if(HEADRACE_CUDA)
  find_path(HEADRACE_CUDA_INCLUDE cudaTypedefs.h
    HINTS ${site_folders} $ENV{CUDA_HOME} $ENV{CUDA_PATH} $ENV{CONDA_PREFIX} PATHS /usr/local/cuda
    PATH_SUFFIXES nvidia/cu13/include nvidia/cuda_runtime/include include
                  targets/x86_64-linux/include targets/sbsa-linux/include)
endif()
if(HEADRACE_CUDA AND HEADRACE_CUDA_INCLUDE)
  set(HEADRACE_HAS_CUDA ON)
  message(STATUS "Headrace: the GPU back end uses the headers in ${HEADRACE_CUDA_INCLUDE}")
else()
  set(HEADRACE_HAS_CUDA OFF)
  message(NOTICE "Headrace: building the CPU device only. For GPUs, run "
    "`pip install nvidia-cuda-runtime` or set CUDA_HOME, and leave HEADRACE_CUDA on.")
endif()

# NVTX is optional, and all in its headers.
if(NOT EXISTS "${HEADRACE_NVTX_INCLUDE}/nvtx3/nvToolsExt.h")
  unset(HEADRACE_NVTX_INCLUDE CACHE)
endif()
find_path(HEADRACE_NVTX_INCLUDE nvtx3/nvToolsExt.h
  HINTS ${site_folders} ${HEADRACE_CUDA_INCLUDE} $ENV{CUDA_HOME} $ENV{CONDA_PREFIX}
  PATHS /usr/local/cuda PATH_SUFFIXES nvidia/cu13/include nvidia/nvtx/include include)
