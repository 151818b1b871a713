# What `run --gpu` preloads. It has the driver's soname, and depends on the real driver under another name, which
# the command links beside it. An empty library of that name stands in while linking.
file(CONFIGURE OUTPUT empty.c CONTENT "")
add_library(wg_real_driver SHARED "${CMAKE_CURRENT_BINARY_DIR}/empty.c")
set_target_properties(wg_real_driver PROPERTIES OUTPUT_NAME warpgrind-driver SUFFIX .so.1)

add_library(wg_interposer SHARED hooks.c session.c)
target_link_libraries(wg_interposer PRIVATE wg_gpu wg_preload wg_exports -Wl,--no-as-needed wg_real_driver)
wg_show_headers(wg_interposer PRIVATE)
target_link_options(wg_interposer PRIVATE LINKER:-Bsymbolic-functions LINKER:--exclude-libs,ALL LINKER:-z,defs)
set_target_properties(wg_interposer PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1 BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH "$ORIGIN"
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/warpgrind/gpu")
