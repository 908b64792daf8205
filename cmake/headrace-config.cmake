# find_package(headrace) gives headrace::headrace and headrace::headrace_static. The component
# `dlpack` adds headrace::dlpack, which brings the dlpack.h that interop.h and mdspan.hpp include.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/headrace-targets.cmake)

foreach(headrace_component IN LISTS headrace_FIND_COMPONENTS)
  if(NOT headrace_component STREQUAL "dlpack")
    set(headrace_problem "There is no component `${headrace_component}`. The only one is `dlpack`.")
  elseif(CMAKE_VERSION VERSION_LESS 3.25)
    set(headrace_problem "The component `dlpack` needs CMake 3.25 or later.")
  else()
    include(${CMAKE_CURRENT_LIST_DIR}/headers.cmake)
    headrace_find_dlpack(${CMAKE_BINARY_DIR}/headrace-dlpack headrace_problem)
  endif()

  if(NOT headrace_problem)
    set(headrace_dlpack_FOUND TRUE)
    if(NOT TARGET headrace::dlpack)
      add_library(headrace::dlpack INTERFACE IMPORTED)
      set_target_properties(headrace::dlpack PROPERTIES INTERFACE_INCLUDE_DIRECTORIES
        "${CMAKE_BINARY_DIR}/headrace-dlpack;$<TARGET_PROPERTY:headrace::headrace,INTERFACE_INCLUDE_DIRECTORIES>")
    endif()
  elseif(headrace_FIND_REQUIRED_${headrace_component})
    set(headrace_FOUND FALSE)
    set(headrace_NOT_FOUND_MESSAGE "${headrace_problem}")
  endif()
endforeach()
unset(headrace_problem)
