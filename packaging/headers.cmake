# Read while installing, so that the list of public headers follows from the sources as they are.

# ingot_copy_headers(FROM TO HEADER...): these, and those that they include.
function(ingot_copy_headers from to)
  cmake_path(ABSOLUTE_PATH to BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}/")
  set(waiting ${ARGN})
  while(waiting)
    list(POP_FRONT waiting header)
    list(APPEND copied ${header})
    cmake_path(GET header PARENT_PATH folder)
    file(INSTALL "${from}/${header}" DESTINATION "${to}/${folder}" TYPE FILE)
    file(STRINGS "${from}/${header}" included REGEX "^#include \"ingot/")
    list(TRANSFORM included REPLACE "^#include \"([^\"]+)\".*" "\\1")
    list(APPEND waiting ${included})
    list(REMOVE_ITEM waiting ${copied})
  endwhile()
  set(CMAKE_INSTALL_MANIFEST_FILES "${CMAKE_INSTALL_MANIFEST_FILES}" PARENT_SCOPE)
endfunction()
