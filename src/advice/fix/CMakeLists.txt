wg_component(fix IMPORTS wg_base wg_edit wg_layout wg_render wg_record)
