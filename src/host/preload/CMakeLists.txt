pkg_check_modules(PRELOAD REQUIRED IMPORTED_TARGET GLOBAL libelf liblz4 libzstd)
wg_component(preload IMPORTS wg_device PkgConfig::PRELOAD ${CMAKE_DL_LIBS})

# Compiled into each library that links wg_exports, and left out of the archive, which the command links too.
set_source_files_properties(endings.c python.c PROPERTIES HEADER_FILE_ONLY ON)
add_library(wg_exports INTERFACE)
target_sources(wg_exports INTERFACE endings.c python.c)
