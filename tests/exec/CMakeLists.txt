wg_unit_tests(wg_exec)
wg_command_tests()
set_property(TEST exec/test_grids APPEND PROPERTY LABELS threads)
