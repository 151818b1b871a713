# Each file of targets/ becomes a test that replays its inputs with failing allocations, or with WARPGRIND_FUZZ a
# libFuzzer program.
add_library(wg_fuzz STATIC isolate.c render.c)
target_include_directories(wg_fuzz PUBLIC .)
target_link_libraries(wg_fuzz PUBLIC wg_launch wg_flow wg_sass wg_query wg_layout wg_preload wg_render)

set(allocators malloc calloc realloc reallocarray aligned_alloc mmap strdup vasprintf)
list(TRANSFORM allocators PREPEND "LINKER:--wrap=")

file(GLOB targets CONFIGURE_DEPENDS targets/*.c)
foreach(source IN LISTS targets)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(fuzz_${name} "${source}")
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  target_link_libraries(fuzz_${name} PRIVATE wg_fuzz)
  if(WARPGRIND_FUZZ)
    target_sources(fuzz_${name} PRIVATE drivers/libfuzzer.c)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${name} PRIVATE drivers/replay.c)
    target_link_options(fuzz_${name} PRIVATE ${allocators})
    add_test(NAME fuzz/${name} COMMAND fuzz_${name} "${CMAKE_CURRENT_SOURCE_DIR}/inputs/${name}")
    set_tests_properties(fuzz/${name} PROPERTIES LABELS unit TIMEOUT 600)
  endif()
  list(APPEND programs fuzz_${name})
endforeach()
add_custom_target(fuzzers DEPENDS ${programs})

# The mutator needs libFuzzer to link, but is always compiled.
add_library(wg_fuzz_mutator OBJECT mutate_ptx.c)
target_link_libraries(wg_fuzz_mutator PRIVATE wg_ptx)
if(WARPGRIND_FUZZ)
  target_link_libraries(fuzz_execute PRIVATE wg_fuzz_mutator)
endif()
