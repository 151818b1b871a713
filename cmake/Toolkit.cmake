# wg_cuda_headers: the toolkit's headers, which are all that Warpgrind's own build takes from it.

find_package(Python3 REQUIRED COMPONENTS Interpreter)
if(SKBUILD) # pip may have brought them; see pyproject.toml
  execute_process(COMMAND "${Python3_EXECUTABLE}" -c "import sys; print(*sys.path, sep=';', end='')"
                  OUTPUT_VARIABLE packages)
  find_path(brought include/cuda_runtime_api.h PATHS ${packages} PATH_SUFFIXES nvidia/cu13 NO_DEFAULT_PATH NO_CACHE)
endif()
if(brought AND NOT "$ENV{WARPGRIND_OWN_TOOLKIT}")
  set(WG_CUDA_FOLDER "${brought}")
else()
  execute_process(COMMAND "${Python3_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/tools/fetch_toolkit.py" --print-nvcc
                  OUTPUT_VARIABLE nvcc OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  get_filename_component(prefix "${nvcc}/../.." ABSOLUTE)
  file(GLOB header "${prefix}/include/cuda_runtime_api.h" "${prefix}/targets/*/include/cuda_runtime_api.h") # as in conda
  list(GET header 0 header)
  get_filename_component(WG_CUDA_FOLDER "${header}/../.." ABSOLUTE)
endif()

add_library(wg_cuda_headers INTERFACE)
target_include_directories(wg_cuda_headers SYSTEM INTERFACE "${WG_CUDA_FOLDER}/include")
