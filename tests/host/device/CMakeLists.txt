wg_unit_tests(wg_device)
