wg_component(finish IMPORTS wg_python_results wg_source wg_record)
