wg_component(sim IMPORTS wg_flow wg_placement wg_tensor wg_alu wg_ptx)
# Joining neighbouring fields into vectors makes a handler wait for the narrower stores just before it.
target_compile_options(wg_sim PRIVATE -fno-tree-slp-vectorize)
