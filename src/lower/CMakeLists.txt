wg_component(lower IMPORTS wg_base wg_ptx)
