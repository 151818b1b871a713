wg_component(source IMPORTS wg_record)
