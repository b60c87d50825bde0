find_package(GTest REQUIRED)
find_package(ZLIB REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(ingot_tests ${sources})
target_include_directories(ingot_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ingot_tests PRIVATE ingot::ingot GTest::gtest_main fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB)
ingot_target(ingot_tests)
ingot_precompile(ingot_tests <random> <gtest/gtest.h>)
target_compile_options(ingot_tests PRIVATE -O0)  # halves their build time; the library does the work
target_compile_definitions(ingot_tests PRIVATE
  INGOT_SOURCE_DIR="${PROJECT_SOURCE_DIR}" INGOT_COMMAND="$<TARGET_FILE:ingot_cli>")
add_dependencies(ingot_tests ingot_cli)
gtest_discover_tests(ingot_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
