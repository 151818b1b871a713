wg_component(device IMPORTS wg_check wg_sim wg_sass wg_ptx wg_record wg_banks wg_base)
