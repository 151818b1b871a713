wg_unit_tests(wg_check)
wg_command_tests()
