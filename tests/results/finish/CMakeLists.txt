wg_command_tests()
