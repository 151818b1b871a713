wg_unit_tests(wg_edit)
