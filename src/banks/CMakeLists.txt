wg_component(banks IMPORTS wg_base)

# libwarpgrind: only what include/warpgrind.h declares, with no dependency but libc.
set(library_sources cost.c generations.c phases.c steps.c)
add_library(warpgrind_shared SHARED ${library_sources})
add_library(warpgrind_static STATIC ${library_sources})
foreach(library warpgrind_shared warpgrind_static)
  target_include_directories(${library} PRIVATE $<TARGET_PROPERTY:wg_banks,INCLUDE_DIRECTORIES>)
endforeach()
set_target_properties(warpgrind_shared warpgrind_static PROPERTIES
                      OUTPUT_NAME warpgrind VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
                      ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
