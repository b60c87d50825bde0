# Run as a script: writes FILES to OUTPUT, as rows of {name, text}.

foreach(file IN LISTS FILES)
  cmake_path(GET file STEM name)
  file(READ ${file} text)
  string(APPEND rows "{\"${name}\", R\"ingot(${text})ingot\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${rows}")
