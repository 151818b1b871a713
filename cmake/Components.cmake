# Each folder of src/ is one static library, wg_FOLDER, and names the folders that it imports.

function(wg_add_folders parent)
  file(GLOB lists CONFIGURE_DEPENDS ${parent}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(folder "${list}" DIRECTORY)
    add_subdirectory("${folder}")
  endforeach()
endfunction()

set(WG_SIMD_LEVELS portable)
if(WARPGRIND_PORTABLE)
  add_compile_definitions(WG_PORTABLE)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND WG_SIMD_LEVELS avx2 avx512)
endif()
if(NOT WARPGRIND_SANITIZE)
  set(WG_SIMD_OPTIMIZATION -O3)
endif()
set(WG_SIMD_FLAGS_avx2 -march=x86-64-v3)
set(WG_SIMD_FLAGS_avx512 -march=x86-64-v4 -mprefer-vector-width=512)

# wg_component(NAME IMPORTS library...): every .c file beneath the folder. Files named *.simd.c are compiled
# once for each instruction set; see src/base/simd.h.
function(wg_component name)
  cmake_parse_arguments(ARG "" "" "IMPORTS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  file(GLOB_RECURSE vector_sources CONFIGURE_DEPENDS *.simd.c)
  list(FILTER sources EXCLUDE REGEX "\\.simd\\.c$")
  add_library(wg_${name} STATIC ${sources})
  target_link_libraries(wg_${name} PUBLIC ${ARG_IMPORTS})
  if(NOT vector_sources)
    return()
  endif()
  foreach(level IN LISTS WG_SIMD_LEVELS)
    add_library(wg_${name}_${level} OBJECT ${vector_sources})
    target_link_libraries(wg_${name}_${level} PRIVATE ${ARG_IMPORTS})
    target_compile_definitions(wg_${name}_${level} PRIVATE WG_SIMD_SUFFIX=${level})
    target_compile_options(wg_${name}_${level} PRIVATE -fopenmp-simd -fno-math-errno -fno-trapping-math
                           ${WG_SIMD_FLAGS_${level}}
                           ${WG_SIMD_OPTIMIZATION})
    target_sources(wg_${name} PRIVATE $<TARGET_OBJECTS:wg_${name}_${level}>)
  endforeach()
endfunction()
