# A sanitized build is not one to install: programs that link it would need the sanitizer too.
if(NOT WARPGRIND_SANITIZE)
  wg_command_tests()
endif()
