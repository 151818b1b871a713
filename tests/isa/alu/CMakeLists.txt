pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
wg_unit_tests(wg_alu PkgConfig::ZSTD)
wg_command_tests()
