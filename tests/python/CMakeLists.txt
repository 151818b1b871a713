wg_command_tests()
# This Python loads the library, and with it the sanitizer, late.
set_property(TEST python/test_api.py APPEND PROPERTY ENVIRONMENT ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0)
