wg_unit_tests(wg_banks)
wg_command_tests()

foreach(linkage shared static)
  add_executable(smallest_pad_${linkage} "${PROJECT_SOURCE_DIR}/examples/smallest_pad.c")
  target_link_libraries(smallest_pad_${linkage} PRIVATE warpgrind_${linkage})
  set_target_properties(smallest_pad_${linkage} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
endforeach()
