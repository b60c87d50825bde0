# How Ingot's own targets are compiled, and the packages that several of them use.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  find_program(INGOT_CCACHE ccache)
  if(INGOT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${INGOT_CCACHE})
  endif()
endif()

find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

function(ingot_target target)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic
    -Wno-missing-field-initializers  # option structs are meant to be filled in part
    -ffp-contract=off                # fused multiply-adds only where the source asks for them
    -fno-math-errno -fno-semantic-interposition)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    target_compile_options(${target} PRIVATE -Wno-restrict)  # false alarms in std::string (GCC bug 105329)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    target_compile_options(${target} PRIVATE
      "SHELL:-Xclang -fno-pch-timestamp"  # for ccache
      -fclang-abi-compat=17               # later versions mangle fmt's templates unlike g++, which built it
      -Wno-deprecated-declarations)       # libstdc++ 12's stable_partition warns of its own code
  endif()
  if("$ENV{CI}")
    set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ON)
  endif()
  if(INGOT_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${INGOT_SANITIZE} -fno-sanitize-recover=all)
    target_link_options(${target} PUBLIC -fsanitize=${INGOT_SANITIZE})
  endif()
endfunction()

# Parsing the standard headers is about half the time of a typical file.
function(ingot_precompile target)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <chrono> <cmath> <filesystem> <functional> <map> <memory> <mutex> <optional> <ranges> <set>
    <shared_mutex> <span> <string> <unordered_map> <unordered_set> <vector> ${ARGN})
endfunction()
