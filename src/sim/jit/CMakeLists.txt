if(WARPGRIND_PLAIN_EXECUTOR OR NOT avx2 IN_LIST WG_SIMD_LEVELS)
  return()
endif()
# The encoder came with Zydis 4, which Ubuntu 22.04 does not have.
find_path(ZYDIS_HEADERS Zydis/Encoder.h)
find_library(ZYDIS_LIBRARY Zydis)
if(NOT ZYDIS_HEADERS OR NOT ZYDIS_LIBRARY)
  message(WARNING "Zydis 4 was not found, so kernels will only be interpreted, which takes about twice as long")
  return()
endif()
wg_component(jit IMPORTS wg_fast ${ZYDIS_LIBRARY})
target_include_directories(wg_jit SYSTEM PRIVATE ${ZYDIS_HEADERS})
target_compile_options(wg_jit PRIVATE -fno-tree-slp-vectorize) # as in the plain executor
