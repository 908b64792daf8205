cmake_minimum_required(VERSION 3.24)
project(headrace VERSION 0.1.0 LANGUAGES C)

option(HEADRACE_TESTS "Build the C tests (needs cmocka)" OFF)
option(HEADRACE_WERROR "Treat warnings as errors" OFF)
set(HEADRACE_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wvla
  $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes> $<$<BOOL:${HEADRACE_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE)
if(HEADRACE_SANITIZE)
  add_compile_options(-fsanitize=${HEADRACE_SANITIZE} -fno-sanitize-recover=all
    -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${HEADRACE_SANITIZE})
endif()

find_package(Threads REQUIRED)

# One object library for each layer, so that a layer's tests link only what lies below it.
function(headrace_layer name)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  add_library(${name} OBJECT ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PUBLIC Threads::Threads m ${CMAKE_DL_LIBS})
  set_property(GLOBAL APPEND PROPERTY HEADRACE_LAYERS ${name})
endfunction()

headrace_layer(headrace_base src/base/*.c)
include(src/backend/cpu/ptx/layer.cmake OPTIONAL)
include(src/compile/layer.cmake OPTIONAL)

if(HEADRACE_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
endif()
