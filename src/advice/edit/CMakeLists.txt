wg_component(edit IMPORTS wg_base wg_layout wg_source wg_record)
