wg_component(placement IMPORTS wg_ptx)
