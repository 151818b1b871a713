wg_unit_tests(wg_layout)
wg_command_tests()
