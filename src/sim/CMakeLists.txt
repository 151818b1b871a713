# The plain executor. wg_sim, in specialisers/, adds the rest.
wg_component(plain IMPORTS wg_flow wg_placement wg_tensor wg_alu wg_ptx)
# Joining neighbouring fields into vectors makes a handler wait for the narrower stores just before it.
target_compile_options(wg_plain PRIVATE -fno-tree-slp-vectorize)
