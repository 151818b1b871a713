pkg_check_modules(PRELOAD REQUIRED IMPORTED_TARGET GLOBAL libelf liblz4 libzstd)
wg_component(preload IMPORTS wg_device PkgConfig::PRELOAD ${CMAKE_DL_LIBS})
