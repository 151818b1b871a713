wg_component(python_results IMPORTS wg_record)
