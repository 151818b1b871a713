wg_unit_tests(wg_preload)
