file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(warpgrind ${sources})
target_link_libraries(warpgrind PRIVATE wg_base)
target_link_libraries(warpgrind PRIVATE wg_banks wg_record)
target_link_libraries(warpgrind PRIVATE wg_render)
target_link_libraries(warpgrind PRIVATE wg_device wg_launch)
target_link_libraries(warpgrind PRIVATE wg_layout wg_query wg_explain wg_fix)
target_link_libraries(warpgrind PRIVATE wg_gpu wg_preload wg_openblas)
wg_show_headers(warpgrind PRIVATE)
add_dependencies(warpgrind wg_runtime wg_runtime12 wg_driver wg_cublas_names wg_interposer)

# A sanitizer's library must be the first that the user's program loads.
if(WARPGRIND_SANITIZE MATCHES "(a)ddress|(t)hread")
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=lib${CMAKE_MATCH_1}${CMAKE_MATCH_2}san.so
                  OUTPUT_VARIABLE sanitizer_library OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
# See python/CMakeLists.txt.
set(python_package "$<IF:$<BOOL:${SKBUILD}>,.,lib/warpgrind/python/warpgrind>")
set_property(SOURCE program.c PROPERTY COMPILE_DEFINITIONS WG_SANITIZER_LIBRARY="${sanitizer_library}"
             WG_PYTHON_PACKAGE="${python_package}")
