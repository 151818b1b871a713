wg_unit_tests(wg_flow)
wg_command_tests()
