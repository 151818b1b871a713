wg_component(flow IMPORTS wg_graph wg_ptx)
