# Looking for other projects' headers. The build uses this, and so does the installed package.

# Sets `result` to the folders in which the Python that CMake finds has its packages.
function(headrace_site_folders result)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter)
  set(folders)
  if(Python_Interpreter_FOUND)
    execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(*sys.path, sep=';', end='')"
      OUTPUT_VARIABLE folders)
    list(FILTER folders INCLUDE REGEX ".")
  endif()
  set(${result} ${folders} PARENT_SCOPE)
endfunction()

function(headrace_is_recent_dlpack result header)
  file(STRINGS ${header} recent REGEX "#define DLPACK_MINOR_VERSION ([2-9]|[1-9][0-9])")
  file(STRINGS ${header} major REGEX "#define DLPACK_MAJOR_VERSION 1$")
  if(NOT recent OR NOT major)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# Makes <dlpack/dlpack.h> reachable through `folder`, as the header's own neighbours are other
# projects'. Sets `problem` to what is wrong, or to nothing.
function(headrace_find_dlpack folder problem)
  # pip removes the packages that it builds with, so a remembered path may be gone.
  if(NOT EXISTS "${HEADRACE_DLPACK_HEADER}")
    unset(HEADRACE_DLPACK_HEADER CACHE)
  endif()
  headrace_site_folders(site_folders)
  find_file(HEADRACE_DLPACK_HEADER dlpack.h VALIDATOR headrace_is_recent_dlpack
    HINTS ${site_folders} $ENV{CONDA_PREFIX}/include
    PATH_SUFFIXES dlpack tvm_ffi/include/dlpack tvm_ffi/3rdparty/dlpack/include/dlpack
                  torch/include/ATen)
  set(is_usable ${HEADRACE_DLPACK_HEADER})
  if(is_usable)
    headrace_is_recent_dlpack(is_usable ${HEADRACE_DLPACK_HEADER})
  endif()
  set(text "")
  if(is_usable)
    file(CONFIGURE OUTPUT ${folder}/dlpack/dlpack.h
      CONTENT "#include \"@HEADRACE_DLPACK_HEADER@\"\n" @ONLY)
  else()
    string(CONCAT text "dlpack.h 1.2 or later was not found. Run `pip install apache-tvm-ffi`, "
      "install conda-forge's dlpack, or pass -DHEADRACE_DLPACK_HEADER=/path/to/dlpack.h.")
  endif()
  set(${problem} "${text}" PARENT_SCOPE)
endfunction()
