wg_component(alu IMPORTS wg_ptx m)
