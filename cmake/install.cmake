# What `cmake --install` gives. The files find each other by relative paths, so the tree can move.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/headrace)

if(SKBUILD)
  # A wheel holds no links, so the name that -lheadrace finds is a script for the linker.
  set(links LIBRARY NAMELINK_SKIP)
  file(WRITE ${PROJECT_BINARY_DIR}/wheel/libheadrace.so "INPUT(libheadrace.so.1)\n")
  install(FILES ${PROJECT_BINARY_DIR}/wheel/libheadrace.so TYPE LIB)
endif()
install(TARGETS headrace headrace_static EXPORT headrace ${links}
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/headrace TYPE INCLUDE)

install(EXPORT headrace NAMESPACE headrace:: FILE headrace-targets.cmake
  DESTINATION ${package_folder})
write_basic_package_version_file(headrace-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/headrace-config.cmake cmake/headers.cmake
  ${PROJECT_BINARY_DIR}/headrace-config-version.cmake DESTINATION ${package_folder})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}
  OUTPUT_VARIABLE libraries_to_headers)
configure_file(cmake/headrace.pc.in headrace.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/headrace.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
