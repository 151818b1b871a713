# What a wheel holds beside the Python sources: the part of the installed tree that `run` needs, inside the package.
# A wheel has no symbolic links.
install(TARGETS warpgrind RUNTIME DESTINATION warpgrind/bin)
install(DIRECTORY "${PROJECT_BINARY_DIR}/lib/warpgrind" DESTINATION warpgrind/lib USE_SOURCE_PERMISSIONS
        PATTERN python EXCLUDE)
install(PROGRAMS $<TARGET_FILE:warpgrind_shared> DESTINATION warpgrind/lib RENAME libwarpgrind.so)
install(FILES tools/fetch_toolkit.py tools/toolkit.txt tools/conda-client.txt DESTINATION warpgrind/share/warpgrind)
