wg_component(tensor IMPORTS wg_base wg_ptx wg_alu)
