wg_component(exec IMPORTS wg_alu wg_flow wg_lower wg_tensor wg_ptx wg_base)
# Joining neighbouring fields into vectors makes a handler wait for the narrower stores just before it.
target_compile_options(wg_exec PRIVATE -fno-tree-slp-vectorize)
