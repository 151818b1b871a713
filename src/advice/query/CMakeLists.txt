wg_component(query IMPORTS wg_base wg_banks wg_layout wg_record)
