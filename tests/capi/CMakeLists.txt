# The examples and tests in C and Pascal. Each runs in an empty folder of its own.

enable_language(C)
set(model ${PROJECT_SOURCE_DIR}/examples/pascal/points.onnx)

function(ingot_test_in_folder name)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_test(NAME ${name}
    COMMAND sh -c [[rm -rf "$0" && mkdir "$0" && cd "$0" && exec "$@"]] ${folder} ${ARGN})
endfunction()

function(ingot_c_test name source)
  cmake_path(GET source STEM stem)
  add_executable(c_${stem} ${source})
  set_target_properties(c_${stem} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF UNITY_BUILD OFF)
  target_compile_options(c_${stem} PRIVATE -Wall -Wextra -Wpedantic -Wno-missing-field-initializers)
  if("$ENV{CI}")
    set_target_properties(c_${stem} PROPERTIES COMPILE_WARNING_AS_ERROR ON)
  endif()
  target_link_libraries(c_${stem} PRIVATE ingot::c Threads::Threads m)
  if(INGOT_SANITIZE)  # only the compiler that built the library has its sanitizers' run time
    set_target_properties(c_${stem} PROPERTIES LINKER_LANGUAGE CXX)
  endif()
  ingot_test_in_folder(${name} $<TARGET_FILE:c_${stem}> ${ARGN})
endfunction()

function(ingot_pascal_test name source)
  cmake_path(GET source STEM stem)
  set(units ${CMAKE_CURRENT_BINARY_DIR}/${stem}_units)
  set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/pascal_${stem})
  file(MAKE_DIRECTORY ${units})
  add_custom_command(OUTPUT ${program} VERBATIM
    DEPENDS ${source} ${PROJECT_SOURCE_DIR}/capi/pascal/ingot.pas ingot_c
    COMMAND ${INGOT_FPC} -Mdelphi -l- -v0 -Fu${PROJECT_SOURCE_DIR}/capi/pascal -FU${units}
      -Fl${INGOT_PLUGIN_DIR} -k-rpath=${INGOT_PLUGIN_DIR} -o${program} ${source})
  add_custom_target(pascal_${stem} ALL DEPENDS ${program})
  ingot_test_in_folder(${name} ${program} ${ARGN})
endfunction()

ingot_c_test(Example.fruit ${PROJECT_SOURCE_DIR}/examples/c/fruit.c)
ingot_c_test(C.calls calls_test.c ${model})

find_program(INGOT_FPC fpc)
if(INGOT_FPC AND NOT INGOT_SANITIZE)
  ingot_pascal_test(Example.tune ${PROJECT_SOURCE_DIR}/examples/pascal/tune.pas ${model} tuned.onnx)
  ingot_pascal_test(Pascal.traps ${CMAKE_CURRENT_SOURCE_DIR}/traps_test.pas ${model})
elseif(NOT INGOT_FPC)
  message(WARNING "The Pascal unit is not tested, since fpc is missing (Debian: fp-compiler).")
endif()
