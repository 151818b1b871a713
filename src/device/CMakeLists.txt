wg_component(device IMPORTS wg_check wg_exec wg_lower wg_ptx wg_results wg_banks wg_base)
