wg_command_tests()
set_property(TEST host/cuda/test_threads.py APPEND PROPERTY LABELS threads)
