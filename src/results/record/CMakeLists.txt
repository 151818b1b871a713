pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
wg_component(record IMPORTS wg_banks PkgConfig::JANSSON)
