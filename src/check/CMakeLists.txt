wg_component(check IMPORTS wg_sim wg_sass wg_flow wg_finish wg_python_results wg_source wg_record)
