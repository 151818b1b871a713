file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(warpgrind ${sources})
target_link_libraries(warpgrind PRIVATE wg_base)
target_link_libraries(warpgrind PRIVATE wg_banks wg_results)
