# A user's project, which the tests of installs copy out of the checkout and build.

cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C CXX)

if(INGOT_SOURCE)
  set(INGOT_CORE_ONLY ON)
  add_subdirectory(${INGOT_SOURCE} ingot)
else()
  find_package(ingot 0.1 REQUIRED ${FIND_ARGUMENTS})
endif()

add_executable(tune_head tune_head.cc)
target_link_libraries(tune_head PRIVATE ingot::core)

if(TARGET ingot::ingot)
  add_executable(job job.cc)
  target_link_libraries(job PRIVATE ingot::ingot)
  add_executable(job_in_c job.c)
  target_link_libraries(job_in_c PRIVATE ingot::c)
endif()
