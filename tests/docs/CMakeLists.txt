add_executable(print_tables print_tables.c)
set_target_properties(print_tables PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(print_tables PRIVATE wg_sim)
wg_command_tests()

add_custom_target(support-page
  COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/support_page.py" "${PROJECT_BINARY_DIR}"
  DEPENDS print_tables wg_runtime)
