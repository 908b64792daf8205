# Finds other projects' headers: CUDA's for the GPU back end, NVTX's for profilers, and DLPack's for
# programs that use it. Each is optional, and may come from the system or from a Python package.

include(${CMAKE_CURRENT_LIST_DIR}/headers.cmake)
headrace_site_folders(site_folders)

headrace_find_dlpack(${PROJECT_BINARY_DIR}/dlpack problem)
if(NOT problem)
  add_library(headrace_dlpack INTERFACE)
  target_include_directories(headrace_dlpack SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/dlpack)
  add_library(headrace::dlpack ALIAS headrace_dlpack)
elseif(HEADRACE_TESTS)
  message(FATAL_ERROR "${problem}")
endif()

# As with dlpack.h, a remembered path may be gone.
if(NOT EXISTS "${HEADRACE_CUDA_INCLUDE}")
  unset(HEADRACE_CUDA_INCLUDE CACHE)
endif()
if(HEADRACE_CUDA)
  find_path(HEADRACE_CUDA_INCLUDE cudaTypedefs.h
    HINTS ${site_folders} $ENV{CUDA_HOME} $ENV{CUDA_PATH} $ENV{CONDA_PREFIX} PATHS /usr/local/cuda
    PATH_SUFFIXES nvidia/cu13/include nvidia/cuda_runtime/include include
                  targets/x86_64-linux/include targets/sbsa-linux/include)
endif()
if(HEADRACE_CUDA AND HEADRACE_CUDA_INCLUDE)
  set(HEADRACE_HAS_CUDA ON)
  message(STATUS "Headrace: the GPU back end uses the headers in ${HEADRACE_CUDA_INCLUDE}")
elseif(HEADRACE_CUDA AND SKBUILD)
  # pip hides notices, and nothing in a wheel's name would tell that it cannot use a GPU.
  message(FATAL_ERROR "CUDA's headers were not found. Run `pip install nvidia-cuda-runtime`, or for "
    "a wheel with only the CPU device, pass -Ccmake.define.HEADRACE_CUDA=OFF to pip.")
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
