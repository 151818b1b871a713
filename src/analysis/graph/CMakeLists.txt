wg_component(graph IMPORTS wg_ptx)
