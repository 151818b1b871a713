# The Python package. In the installed tree it lies in lib/warpgrind/python, and a wheel turns that inside out: there
# the tree lies in the package.
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" warpgrind/*.py warpgrind/py.typed)
set(folder "${PROJECT_BINARY_DIR}/lib/warpgrind/python")
set(copies "")
foreach(file IN LISTS files)
  add_custom_command(OUTPUT "${folder}/${file}" DEPENDS ${file} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -E copy "${CMAKE_CURRENT_SOURCE_DIR}/${file}" "${folder}/${file}")
  list(APPEND copies "${folder}/${file}")
endforeach()
add_custom_target(wg_python DEPENDS ${copies})
add_dependencies(warpgrind wg_python warpgrind_shared)

# With these, pytest finds the plugin once the folder is on PYTHONPATH.
set(metadata "${folder}/warpgrind-${PROJECT_VERSION}.dist-info")
file(CONFIGURE OUTPUT "${metadata}/METADATA"
     CONTENT "Metadata-Version: 2.1\nName: warpgrind\nVersion: ${PROJECT_VERSION}\n")
file(CONFIGURE OUTPUT "${metadata}/entry_points.txt" CONTENT "[pytest11]\nwarpgrind = warpgrind.plugin\n")
