# The C library. It holds all of Ingot, and exports only what ingot/c.h declares.

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(ingot_c SHARED ${sources})
add_library(ingot::c ALIAS ingot_c)
target_include_directories(ingot_c PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(ingot_c PRIVATE ingot::ingot fmt::fmt)
# Hidden visibility alone would still export the standard library's templates.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(ingot_c PRIVATE LINKER:--version-script=${exports})
ingot_target(ingot_c)
set_target_properties(ingot_c PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY ${INGOT_PLUGIN_DIR} LINK_DEPENDS ${exports})

if(INGOT_BUILD_TESTS AND NOT INGOT_THREAD_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/capi tests)
endif()
