wg_component(finish IMPORTS wg_source wg_record)
