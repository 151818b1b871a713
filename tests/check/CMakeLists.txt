wg_unit_tests(wg_check)
wg_command_tests()
set_property(TEST check/test_programs.py APPEND PROPERTY LABELS threads)
