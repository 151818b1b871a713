# Run as a script: joins the files of the list INPUTS into the C string NAME, in the file OUTPUT.

set(digits "")
foreach(input IN LISTS INPUTS)
  file(READ "${input}" content HEX)
  string(APPEND digits "${content}")
endforeach()
string(REGEX REPLACE "(..)" "\\\\x\\1" escapes "${digits}")
file(WRITE "${OUTPUT}" "const char ${NAME}[] = \"${escapes}\";\n")
