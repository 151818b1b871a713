wg_component(layout IMPORTS wg_base wg_banks wg_record)
