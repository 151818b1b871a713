# The installed tree and the packages. Every path in it is relative to the command, so the tree can be moved:
#
#   bin/warpgrind      lib/warpgrind/    what `run` loads into a program
#   include/, lib/     libwarpgrind      share/warpgrind/  the script that fetches NVIDIA's programs

include(CMakePackageConfigHelpers)

# ---- The manual page ----

add_custom_command(OUTPUT warpgrind.1.gz
                   COMMAND Python3::Interpreter "${PROJECT_SOURCE_DIR}/tools/manual.py" $<TARGET_FILE:warpgrind>
                           "${PROJECT_SOURCE_DIR}/docs/warpgrind.1.in" warpgrind.1.gz
                   DEPENDS warpgrind tools/manual.py docs/warpgrind.1.in VERBATIM)
add_custom_target(manual ALL DEPENDS warpgrind.1.gz)

# ---- Installing ----

set(fetch_files tools/fetch_toolkit.py tools/toolkit.txt tools/conda-client.txt)
foreach(file IN LISTS fetch_files)
  configure_file(${file} share/warpgrind/ COPYONLY)
endforeach()
configure_file(cmake/warpgrind.pc.in warpgrind.pc @ONLY)
write_basic_package_version_file(warpgrindConfigVersion.cmake COMPATIBILITY SameMajorVersion)

set_target_properties(warpgrind PROPERTIES EXPORT_NAME command)
set_target_properties(warpgrind_shared PROPERTIES EXPORT_NAME warpgrind)
set_target_properties(warpgrind_static PROPERTIES EXPORT_NAME static)
install(TARGETS warpgrind EXPORT warpgrind RUNTIME DESTINATION bin)
install(TARGETS warpgrind_shared warpgrind_static EXPORT warpgrind DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY "${PROJECT_BINARY_DIR}/lib/warpgrind" DESTINATION lib USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(FILES include/warpgrind.h DESTINATION include)
install(FILES ${fetch_files} DESTINATION share/warpgrind)
install(EXPORT warpgrind NAMESPACE warpgrind:: FILE warpgrindConfig.cmake DESTINATION lib/cmake/warpgrind)
install(FILES "${PROJECT_BINARY_DIR}/warpgrindConfigVersion.cmake" DESTINATION lib/cmake/warpgrind)
install(FILES "${PROJECT_BINARY_DIR}/warpgrind.pc" DESTINATION lib/pkgconfig)
install(FILES "${PROJECT_BINARY_DIR}/warpgrind.1.gz" DESTINATION share/man/man1)
install(FILES LICENSE DESTINATION share/doc/warpgrind)
install(FILES README.md DESTINATION share/doc/warpgrind OPTIONAL)
install(DIRECTORY docs examples DESTINATION share/doc/warpgrind PATTERN "*.in" EXCLUDE)

# ---- Packaging ----

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The Warpgrind project")
set(CPACK_PACKAGE_DESCRIPTION
    "Runs an unchanged CUDA program on the CPU and reports, line by line, the bank\nconflicts, races and other faults in its use of memory.")
set(CPACK_PACKAGE_FILE_NAME warpgrind-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS "${PROJECT_BINARY_DIR}/lib/warpgrind"
    "${PROJECT_BINARY_DIR}/src/host/interposer") # where the name of the real driver has a stand-in
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, libopenblas0-pthread | libopenblas0, python3, python3-pip, libclang1-22, libclang-common-22-dev")
include(CPack)
