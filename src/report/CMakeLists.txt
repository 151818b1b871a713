wg_component(report IMPORTS wg_results)
