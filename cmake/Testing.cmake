pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# wg_unit_tests(library...): each test_*.c of the folder is a cmocka program, run in that folder.
# Its other .c files are linked into all of them.
function(wg_unit_tests)
  file(RELATIVE_PATH area "${PROJECT_SOURCE_DIR}/tests" "${CMAKE_CURRENT_SOURCE_DIR}")
  file(GLOB programs CONFIGURE_DEPENDS test_*.c)
  file(GLOB helpers CONFIGURE_DEPENDS *.c)
  list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")
  foreach(program IN LISTS programs)
    get_filename_component(name "${program}" NAME_WE)
    string(REPLACE / _ target ${area}_${name})
    add_executable(${target} "${program}" ${helpers})
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
    target_link_libraries(${target} PRIVATE ${ARGN} PkgConfig::CMOCKA)
    add_test(NAME ${area}/${name} COMMAND ${target} WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
    set_tests_properties(${area}/${name} PROPERTIES LABELS unit TIMEOUT 600)
  endforeach()
endfunction()

# wg_command_tests(): each test_*.py of the folder uses the built command as a user would.
function(wg_command_tests)
  file(RELATIVE_PATH area "${PROJECT_SOURCE_DIR}/tests" "${CMAKE_CURRENT_SOURCE_DIR}")
  file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
  foreach(script IN LISTS scripts)
    get_filename_component(name "${script}" NAME_WE)
    add_test(NAME ${area}/${name}.py COMMAND Python3::Interpreter -B -m support.runner ${name}
             WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
    set_tests_properties(${area}/${name}.py PROPERTIES LABELS command TIMEOUT 1800 ENVIRONMENT
                         "WARPGRIND_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests:${PROJECT_BINARY_DIR}/python")
  endforeach()
endfunction()
