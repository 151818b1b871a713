# The stand-in for CUDA's runtime and driver. One library holds both; empty ones under the names of the driver and
# of CUDA 12's runtime lead to it, for programs that link or dlopen those.

# Every function that the toolkit's headers declare and this folder does not define is refused by name, and each
# name for per-thread streams that is not defined here leads to the plain one; see per_thread.h.
foreach(header cuda_runtime_api.h cuda_profiler_api.h cuda.h cudaProfiler.h cuda_gl_interop.h cudaGL.h)
  if(EXISTS "${WG_CUDA_FOLDER}/include/${header}")
    file(READ "${WG_CUDA_FOLDER}/include/${header}" text)
    string(REGEX MATCHALL "CUDA(RT)?API +cu[A-Za-z0-9_]+ *\\(|[ (]cu[A-Z][A-Za-z0-9_]+_v[0-9]" found "${text}")
    list(TRANSFORM found REPLACE "^[A-Z]*[ (]+(cu[A-Za-z0-9_]+).*" "\\1")
    list(APPEND calls ${found})
    string(REGEX MATCHALL "API_PT(SZ|DS)\\(cu[A-Za-z0-9_]+" found "${text}")
    list(TRANSFORM found REPLACE "API_PTSZ.(.*)" "\\1_ptsz")
    list(TRANSFORM found REPLACE "API_PTDS.(.*)" "\\1_ptds")
    list(APPEND per_thread_calls ${found})
  endif()
endforeach()
list(APPEND calls __cudaLaunchKernel)
list(FILTER calls EXCLUDE REGEX "_pt(sz|ds)")
list(REMOVE_DUPLICATES calls)
set(refusals "#include \"host/cuda/refusal.h\"\n")
foreach(call IN LISTS calls)
  string(APPEND refusals "WG_REFUSE_UNLESS_DEFINED(${call})\n")
  foreach(alias ${call}_ptsz ${call}_ptds)
    string(APPEND aliases "${alias} = DEFINED(${alias}) ? ${alias} : ${call};\n")
  endforeach()
endforeach()

list(APPEND per_thread_calls __cudaLaunchKernel_ptsz)
list(REMOVE_DUPLICATES per_thread_calls)
set(versions "#include \"host/cuda/per_thread.h\"\n")
foreach(version IN LISTS per_thread_calls)
  string(REGEX REPLACE "_pt..$" "" call ${version})
  if(call IN_LIST calls)
    string(APPEND versions "WG_PER_THREAD_VERSION(${version}, ${call})\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT per_thread_versions.c CONTENT "${versions}")

# CUDA 13 gave the plain name to the latest revision of these functions.
foreach(old cudaEventElapsedTime_v2 cudaGraphAddDependencies_v2 cudaGraphAddNode_v2 cudaGraphGetEdges_v2
        cudaGraphNodeGetDependencies_v2 cudaGraphNodeGetDependentNodes_v2 cudaGraphRemoveDependencies_v2
        cudaMemAdvise_v2 cudaMemPrefetchAsync_v2 cudaStreamGetCaptureInfo_v3 cudaStreamUpdateCaptureDependencies_v2)
  string(REGEX REPLACE "_v.$" "" call ${old})
  string(APPEND aliases "${old} = ${call};\n${old}_ptsz = ${call}_ptsz;\n")
endforeach()
file(CONFIGURE OUTPUT refusals.c CONTENT "${refusals}")
file(CONFIGURE OUTPUT aliases.ld CONTENT "${aliases}")
file(CONFIGURE OUTPUT empty.c CONTENT "")
file(CONFIGURE OUTPUT cuda12.map CONTENT "libcudart.so.12 {};")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(wg_runtime SHARED ${sources} "${CMAKE_CURRENT_BINARY_DIR}/refusals.c"
            "${CMAKE_CURRENT_BINARY_DIR}/per_thread_versions.c")
target_link_libraries(wg_runtime PRIVATE wg_preload wg_exports wg_tensor wg_cuda_headers "${CMAKE_CURRENT_BINARY_DIR}/aliases.ld")
wg_show_headers(wg_runtime PRIVATE)
target_link_options(wg_runtime PRIVATE LINKER:-Bsymbolic-functions LINKER:--exclude-libs,ALL LINKER:-z,defs
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/versions.map")
add_library(wg_driver SHARED "${CMAKE_CURRENT_BINARY_DIR}/empty.c")
target_link_libraries(wg_driver PRIVATE -Wl,--no-as-needed wg_runtime)
add_library(wg_runtime12 SHARED "${CMAKE_CURRENT_BINARY_DIR}/empty.c")
target_link_libraries(wg_runtime12 PRIVATE -Wl,--no-as-needed wg_runtime)
target_link_options(wg_runtime12 PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/cuda12.map")

set_target_properties(wg_runtime12 PROPERTIES OUTPUT_NAME cudart SUFFIX .so.12)
set_target_properties(wg_runtime PROPERTIES OUTPUT_NAME cudart SUFFIX .so.13)
set_target_properties(wg_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)
set_target_properties(wg_runtime wg_runtime12 wg_driver PROPERTIES SKIP_BUILD_RPATH ON
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/warpgrind")
