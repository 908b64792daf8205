# The C side of the benchmarks, which Python calls so that all cases share one process and one run.
file(GLOB sources CONFIGURE_DEPENDS native*.c)
add_library(bench_native MODULE ${sources})
target_link_libraries(bench_native PRIVATE headrace ${CMAKE_DL_LIBS})
