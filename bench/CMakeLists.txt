# The C programs that run.py times. It compiles the CUDA ones itself.
pkg_check_modules(OPENCL REQUIRED IMPORTED_TARGET OpenCL)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_executable(bench_opencl programs/opencl.c)
target_link_libraries(bench_opencl PRIVATE wg_base PkgConfig::OPENCL m)

add_executable(bench_bank_costs programs/bank_costs.c)
target_link_libraries(bench_bank_costs PRIVATE wg_banks)

add_executable(bench_layout_search programs/layout_search.c)
target_link_libraries(bench_layout_search PRIVATE wg_layout)
