# Someone else's project, which knows Headrace only as it is installed.
cmake_minimum_required(VERSION 3.25)
project(consumer C)
find_package(headrace 0.1 REQUIRED COMPONENTS ${COMPONENTS})

add_executable(shared saxpy.c)
target_link_libraries(shared PRIVATE headrace::headrace)
add_executable(static saxpy.c)
target_link_libraries(static PRIVATE headrace::headrace_static)

if(TARGET headrace::dlpack)
  add_executable(interop interop.c)
  target_link_libraries(interop PRIVATE headrace::headrace headrace::dlpack)
endif()
