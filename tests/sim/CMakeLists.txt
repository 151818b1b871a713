wg_unit_tests(wg_sim)
wg_command_tests()
set_property(TEST sim/test_grids APPEND PROPERTY LABELS threads)
