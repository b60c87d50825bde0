# Each example checks its own result, and so is a test as well.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE ingot::ingot)
  ingot_target(example_${name})
  add_test(NAME Example.${name} COMMAND example_${name})
endforeach()

add_subdirectory(corpora)
