wg_command_tests()

add_executable(compare_listings compare_listings.c)
target_link_libraries(compare_listings PRIVATE wg_sass)
set_target_properties(compare_listings PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
