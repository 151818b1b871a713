wg_component(launch IMPORTS wg_device wg_alu wg_tensor)
