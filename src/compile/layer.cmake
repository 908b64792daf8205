headrace_layer(headrace_compile src/compile/*.c)

file(GLOB_RECURSE compile_files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*)
set(embedded_source ${PROJECT_BINARY_DIR}/generated/embedded.c)
add_custom_command(OUTPUT ${embedded_source}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${embedded_source}
    -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${compile_files} ${PROJECT_SOURCE_DIR}/include/headrace/tensor.cuh
    ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  COMMENT "Embedding the device headers" VERBATIM)
target_sources(headrace_compile PRIVATE ${embedded_source})
