if(NOT WARPGRIND_PLAIN_EXECUTOR)
  wg_component(fast IMPORTS wg_plain)
  target_compile_options(wg_fast PRIVATE -fno-tree-slp-vectorize) # as in the plain executor
endif()
