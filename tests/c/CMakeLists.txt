find_path(CMOCKA_INCLUDE_DIR cmocka.h HINTS ${PROJECT_SOURCE_DIR}/.deps/cmocka/include REQUIRED)
find_library(CMOCKA_LIBRARY cmocka HINTS ${PROJECT_SOURCE_DIR}/.deps/cmocka/lib REQUIRED)

# One program for each test_*.c of `folder`, linked with the folder's other files and with ARGN.
function(headrace_tests folder)
  file(GLOB tests CONFIGURE_DEPENDS ${folder}/test_*.c)
  file(GLOB support CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER support EXCLUDE REGEX "/(test|fuzz)_[^/]*$")
  add_library(${folder}_support OBJECT ${support})
  target_include_directories(${folder}_support SYSTEM PUBLIC ${CMOCKA_INCLUDE_DIR})
  target_compile_definitions(${folder}_support PUBLIC PROJECT_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${folder}_support PUBLIC ${ARGN} ${CMOCKA_LIBRARY})
  foreach(source ${tests})
    get_filename_component(subject ${source} NAME_WE)
    string(REGEX REPLACE "^test_" "${folder}_" name ${subject})
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${folder}_support ${ARGN})
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS ${folder} TIMEOUT 300 SKIP_RETURN_CODE 77
      ENVIRONMENT HEADRACE_CACHE_DIR=${PROJECT_BINARY_DIR}/cache)
  endforeach()
endfunction()

headrace_tests(conformance headrace_static Threads::Threads m)
target_link_options(conformance_heap PRIVATE
  "LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign")
headrace_tests(ptx headrace_ptx headrace_base)
headrace_tests(compile headrace_compile headrace_base)
include(faults/faults.cmake)
