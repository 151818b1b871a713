# Objects, as all that they export must reach the library that ../standins makes of them.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(wg_cuda OBJECT ${sources})
target_link_libraries(wg_cuda PUBLIC wg_preload wg_tensor wg_cuda_headers)
wg_show_headers(wg_cuda PUBLIC)
