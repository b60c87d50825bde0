# How Ingot's own targets are compiled.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  find_program(INGOT_CCACHE ccache)
  if(INGOT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${INGOT_CCACHE})
    if(CMAKE_UNITY_BUILD)  # with a base folder, sites would spell the library's path in two ways
      list(INSERT CMAKE_CXX_COMPILER_LAUNCHER 1 CCACHE_BASEDIR=)
    endif()
  endif()
endif()

set(INGOT_PLUGIN_DIR ${PROJECT_BINARY_DIR}/lib)

function(ingot_target target)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic
    -Wno-missing-field-initializers  # option structs are meant to be filled in part
    -ffp-contract=off                # fused multiply-adds only where the source asks for them
    -fno-math-errno -fno-semantic-interposition)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    target_compile_options(${target} PRIVATE -Wno-restrict)  # false alarms in std::string (GCC bug 105329)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_UNITY_BUILD)
    target_compile_options(${target} PRIVATE -Wno-subobject-linkage)  # it takes included sources for headers
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    target_compile_options(${target} PRIVATE
      "SHELL:-Xclang -fno-pch-timestamp"  # for ccache
      -Wno-deprecated-declarations)       # libstdc++ 12's stable_partition warns of its own code
  endif()
  if("$ENV{CI}" AND INGOT_BUILD_TESTS)  # Ingot's own CI, and not that of a user who builds it
    set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ON)
  endif()
  ingot_unite(${target})
  if(INGOT_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${INGOT_SANITIZE} -fno-sanitize-recover=all)
    target_link_options(${target} PUBLIC -fsanitize=${INGOT_SANITIZE})
  endif()
endfunction()

# In a unity build, the target's sources make one unit for each folder. That instantiates the common
# templates once for the folder, and not once for each file.
function(ingot_unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(REGEX REPLACE "^${CMAKE_CURRENT_SOURCE_DIR}/?(ingot/)?" "" folder "${folder}")
    string(REPLACE / _ folder "${folder}")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP in_${folder})
  endforeach()
endfunction()

# Otherwise, parsing the standard headers is about half the time of a typical file.
function(ingot_precompile target)
  if(CMAKE_UNITY_BUILD)
    return()
  endif()
  target_precompile_headers(${target} PRIVATE
    <algorithm> <chrono> <cmath> <filesystem> <functional> <map> <memory> <mutex> <optional> <ranges> <set>
    <shared_mutex> <span> <string> <unordered_map> <unordered_set> <vector> ${ARGN})
endfunction()
