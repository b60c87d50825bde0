# These need a data set. The tests of the command line run them on small, made-up ones.
foreach(name trec spoken_digits)
  add_executable(example_${name} ${name}.cc)
  target_link_libraries(example_${name} PRIVATE ingot::ingot)
  ingot_target(example_${name})
endforeach()

add_executable(example_new_head new_head.cc)
target_link_libraries(example_new_head PRIVATE ingot::onnx)
ingot_target(example_new_head)
