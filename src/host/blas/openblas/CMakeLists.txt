wg_component(openblas IMPORTS wg_base ${CMAKE_DL_LIBS})
