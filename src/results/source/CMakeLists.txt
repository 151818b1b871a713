wg_component(source IMPORTS wg_record ${CMAKE_DL_LIBS})
