find_package(benchmark REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(OpenBLAS REQUIRED IMPORTED_TARGET openblas)

add_executable(bench_matmul matmul.cc)
target_link_libraries(bench_matmul PRIVATE ingot::core benchmark::benchmark PkgConfig::OpenBLAS)
ingot_target(bench_matmul)
