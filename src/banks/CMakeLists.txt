wg_component(banks IMPORTS wg_base)
