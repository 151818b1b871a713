wg_unit_tests(wg_tensor)
wg_command_tests()
