wg_component(source IMPORTS wg_python_results wg_record ${CMAKE_DL_LIBS})
