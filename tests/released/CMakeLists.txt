# Each folder holds what users of one release have: saved reports, suppressions and programs. Never edit them.
add_executable(released_smallest_pad a2e987a/smallest_pad.c)
set_target_properties(released_smallest_pad PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(released_smallest_pad PRIVATE warpgrind_shared)
wg_command_tests()
