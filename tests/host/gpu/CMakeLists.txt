add_library(gpu_mock SHARED mock/driver.c mock/runtime.c)
target_link_libraries(gpu_mock PRIVATE wg_gpu wg_preload wg_cuda_headers -Wl,--no-as-needed wg_runtime)
target_link_options(gpu_mock PRIVATE LINKER:-Bsymbolic-functions LINKER:--exclude-libs,ALL)
set_target_properties(gpu_mock PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/mock")

wg_unit_tests(wg_gpu)
wg_command_tests()
