# Run as a script: writes the files that match PATTERN to OUTPUT, as rows of {name, text}.

file(GLOB_RECURSE files ${PATTERN})
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  file(READ ${file} text)
  string(APPEND rows "{\"${name}\", R\"ingot(${text})ingot\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${rows}")
