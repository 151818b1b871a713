wg_component(edit IMPORTS wg_base wg_layout wg_results ${CMAKE_DL_LIBS})
