pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
wg_component(results IMPORTS wg_base wg_banks PkgConfig::JANSSON)
