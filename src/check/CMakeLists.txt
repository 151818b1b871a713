wg_component(check IMPORTS wg_lower wg_flow wg_results wg_banks wg_ptx wg_base)
