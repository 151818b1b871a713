wg_component(fix IMPORTS wg_base wg_edit wg_layout wg_report wg_results)
