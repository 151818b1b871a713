wg_unit_tests(wg_banks)
