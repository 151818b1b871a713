# The libraries that `run` loads into a program. One holds the stand-ins for CUDA's runtime and driver, cuBLAS and
# cuRAND; it is preloaded, so its names come before NVIDIA's. The others only give linkers the files that they ask for.

set(generated "${CMAKE_CURRENT_BINARY_DIR}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS names.py other_releases.txt)
execute_process(COMMAND "${Python3_EXECUTABLE}" -B "${CMAKE_CURRENT_SOURCE_DIR}/names.py" "${WG_CUDA_FOLDER}/include"
                        "${generated}" COMMAND_ERROR_IS_FATAL ANY)

add_library(wg_runtime SHARED "${generated}/refusals.c" "${generated}/per_thread_versions.c" "${generated}/revisions.c")
target_link_libraries(wg_runtime PRIVATE wg_cuda wg_blas wg_exports "${generated}/aliases.ld")
wg_show_headers(wg_runtime PRIVATE)
target_link_options(wg_runtime PRIVATE LINKER:-Bsymbolic-functions LINKER:--exclude-libs,ALL LINKER:-z,defs
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/versions.map")
set_target_properties(wg_runtime PROPERTIES OUTPUT_NAME cudart SUFFIX .so.13
                      LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/versions.map;${generated}/aliases.ld")

file(CONFIGURE OUTPUT empty.c CONTENT "")
add_library(wg_driver SHARED "${generated}/empty.c")
target_link_libraries(wg_driver PRIVATE -Wl,--no-as-needed wg_runtime)
set_target_properties(wg_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)

file(CONFIGURE OUTPUT cuda12.map CONTENT "libcudart.so.12 {};")
add_library(wg_runtime12 SHARED "${generated}/empty.c")
target_link_libraries(wg_runtime12 PRIVATE -Wl,--no-as-needed wg_runtime)
target_link_options(wg_runtime12 PRIVATE "LINKER:--version-script=${generated}/cuda12.map")
set_target_properties(wg_runtime12 PROPERTIES OUTPUT_NAME cudart SUFFIX .so.12)

# For machines without cuBLAS. With no name of its own, it passes for either library of either release.
file(CONFIGURE OUTPUT cublas.map CONTENT "libcublas.so.12 {}; libcublas.so.13 {}; libcublasLt.so.12 {}; libcublasLt.so.13 {};")
add_library(wg_cublas_names SHARED "${generated}/cublas_names.c")
target_link_options(wg_cublas_names PRIVATE "LINKER:--version-script=${generated}/cublas.map")
set_target_properties(wg_cublas_names PROPERTIES OUTPUT_NAME cublas NO_SONAME ON)

set_target_properties(wg_runtime wg_runtime12 wg_driver wg_cublas_names PROPERTIES SKIP_BUILD_RPATH ON
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/warpgrind")
