find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS extension/*.c)
Python_add_library(_core MODULE WITH_SOABI ${sources})
target_include_directories(_core PRIVATE extension ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(_core PRIVATE headrace_static)
# The extension carries its own copy of the library, which must not meet another in the process.
target_link_options(_core PRIVATE -Wl,--exclude-libs,ALL)
target_compile_definitions(_core PRIVATE HEADRACE_VERSION="${PROJECT_VERSION}")

if(SKBUILD)
  install(TARGETS _core DESTINATION .)
else()
  # In a checkout the package is used where it is.
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/headrace)
endif()
