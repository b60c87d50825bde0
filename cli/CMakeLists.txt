find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(ingot_cli ${sources})
set_target_properties(ingot_cli PROPERTIES OUTPUT_NAME ingot)
target_link_libraries(ingot_cli PRIVATE ingot::ingot CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
ingot_target(ingot_cli)
