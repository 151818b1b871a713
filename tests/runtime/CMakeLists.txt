wg_command_tests()
set_property(TEST runtime/test_threads.py APPEND PROPERTY LABELS threads)
