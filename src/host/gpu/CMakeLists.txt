wg_component(gpu IMPORTS wg_device wg_cuda_headers ${CMAKE_DL_LIBS})
