# The GPU plugins. Each is built if its libraries are found, and nothing else needs them.

set(INGOT_PLUGIN_DIR ${PROJECT_BINARY_DIR}/lib)
add_custom_target(ingot_plugins)

function(ingot_plugin kind)
  file(GLOB sources CONFIGURE_DEPENDS ingot/gpu/${kind}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/nvrtc.cc$")
  add_library(ingot_${kind} MODULE ${sources})
  target_include_directories(ingot_${kind} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_features(ingot_${kind} PRIVATE cxx_std_20)
  target_link_libraries(ingot_${kind} PRIVATE fmt::fmt ${ARGN})
  target_link_options(ingot_${kind} PRIVATE LINKER:--no-undefined)
  set_target_properties(ingot_${kind} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${INGOT_PLUGIN_DIR})
  ingot_target(ingot_${kind})
  add_dependencies(ingot_plugins ingot_${kind})
endfunction()

if(INGOT_BUILD_OPENCL)
  find_package(OpenCL QUIET)
  find_package(CLBlast QUIET)
  if(OpenCL_FOUND AND CLBlast_FOUND)
    ingot_plugin(opencl OpenCL::OpenCL clblast)
    target_compile_definitions(ingot_opencl PRIVATE CL_TARGET_OPENCL_VERSION=120)
  else()
    message(STATUS "No OpenCL plugin: it needs OpenCL's headers and loader, and CLBlast")
  endif()
endif()

if(INGOT_BUILD_CUDA)
  find_package(CUDAToolkit 13 QUIET)
  if(CUDAToolkit_FOUND)
    # The compiler stands apart, since the tests use it where there is no driver.
    add_library(ingot_nvrtc STATIC ingot/gpu/cuda/nvrtc.cc)
    target_compile_definitions(ingot_nvrtc INTERFACE INGOT_HAS_NVRTC)
    target_compile_features(ingot_nvrtc PRIVATE cxx_std_20)
    target_include_directories(ingot_nvrtc PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    target_include_directories(ingot_nvrtc SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
    target_link_libraries(ingot_nvrtc PRIVATE fmt::fmt ${CUDA_nvrtc_LIBRARY} ${CMAKE_DL_LIBS})
    ingot_target(ingot_nvrtc)

    # By their files: CMake's targets would put the folder of the driver's stub in the rpath.
    ingot_plugin(cuda ingot_nvrtc ${CUDA_cublas_LIBRARY} ${CUDA_cusolver_LIBRARY} cuda)
    cmake_path(GET CUDA_cuda_driver_LIBRARY PARENT_PATH stubs)
    target_link_options(ingot_cuda PRIVATE -L${stubs})
  else()
    message(STATUS "No CUDA plugin: it needs the CUDA toolkit, version 13")
  endif()
endif()

# dlopen searches the rpath of whichever program or module holds the core.
add_dependencies(ingot_core ingot_plugins)
target_link_options(ingot_core INTERFACE $<BUILD_INTERFACE:LINKER:-rpath,${INGOT_PLUGIN_DIR}>)
