wg_unit_tests(wg_tensor)
