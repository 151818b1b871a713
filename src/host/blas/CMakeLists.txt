file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(wg_blas OBJECT ${sources})
target_link_libraries(wg_blas PUBLIC wg_cuda wg_openblas wg_alu wg_tensor)
wg_show_headers(wg_blas PUBLIC)
