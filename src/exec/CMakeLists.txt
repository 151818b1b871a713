wg_component(exec IMPORTS wg_alu wg_flow wg_lower wg_tensor wg_ptx wg_base)
