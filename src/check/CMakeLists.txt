wg_component(check IMPORTS wg_sim wg_sass wg_flow wg_source wg_record)
