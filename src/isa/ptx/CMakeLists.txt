wg_component(ptx IMPORTS wg_base)
