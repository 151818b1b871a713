# cuda-bindings holds a stripped static runtime. Right: prints "ok".
# prints: ok
from cuda.bindings import runtime

error, pointer = runtime.cudaMalloc(64)
assert error == runtime.cudaError_t.cudaSuccess and pointer
print("ok")
