pkg_check_modules(LOWER REQUIRED IMPORTED_TARGET GLOBAL libelf)
wg_component(lower IMPORTS wg_base wg_ptx PkgConfig::LOWER)
