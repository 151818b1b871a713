pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET GLOBAL libelf)
wg_component(sass IMPORTS wg_graph wg_placement wg_ptx PkgConfig::LIBELF)
