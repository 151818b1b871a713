wg_component(render IMPORTS wg_finish)

# embed(NAME file...): the files of html/, joined, as the C string NAME.
function(embed name)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${name}.c")
  set(script "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake")
  list(TRANSFORM ARGN PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/html/" OUTPUT_VARIABLE inputs)
  add_custom_command(OUTPUT "${output}" DEPENDS "${script}" ${inputs} VERBATIM
                     COMMAND "${CMAKE_COMMAND}" -DNAME=${name} "-DINPUTS=${inputs}" "-DOUTPUT=${output}" -P "${script}")
  target_sources(wg_render PRIVATE "${output}")
endfunction()

embed(wg_page_html page.html)
embed(wg_page_css page.css)
embed(wg_page_js dom.js model.js drawing.js sectors.js listing.js inspector.js main.js)
