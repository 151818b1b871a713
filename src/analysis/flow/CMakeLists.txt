wg_component(flow IMPORTS wg_ptx)
