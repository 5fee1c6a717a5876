# Checks that each folder of src/ includes only core and what its CMakeLists.txt names, and that all of those
# come before it in the table of docs/architecture.md. Use: cmake -DROOT=. -P tests/layers/check.cmake
cmake_minimum_required(VERSION 3.25)
cmake_path(ABSOLUTE_PATH ROOT NORMALIZE)

file(READ ${ROOT}/docs/architecture.md page)
string(REGEX MATCHALL "\n\\| `[a-z]+` \\|" order "${page}")
list(TRANSFORM order REPLACE "[^a-z]" "")

file(GLOB folders RELATIVE ${ROOT}/src ${ROOT}/src/*)
if(NOT "core" IN_LIST folders)
  message(FATAL_ERROR "${ROOT} is not the root of the project")
endif()

foreach(folder IN LISTS folders)
  list(FIND order ${folder} position)
  if(position EQUAL -1)
    message(SEND_ERROR "docs/architecture.md has no row for src/${folder}")
    continue()
  endif()

  # Static libraries name their folders after USES, and shared ones link them by target.
  file(READ ${ROOT}/src/${folder}/CMakeLists.txt declaration)
  string(REGEX MATCHALL "USES[ \na-z]+|(PUBLIC|PRIVATE) weft_[a-z]+" named "${declaration}")
  string(REGEX MATCHALL "[a-z]+" uses "core ${named}")
  list(REMOVE_ITEM uses weft ${folder})
  list(SUBLIST order 0 ${position} earlier)
  foreach(used IN LISTS uses)
    if(NOT used IN_LIST earlier)
      message(SEND_ERROR "src/${folder} uses ${used}, which does not come before it in docs/architecture.md")
    endif()
  endforeach()

  file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/src/${folder}/*.h ${ROOT}/src/${folder}/*.cpp)
  foreach(file IN LISTS files)
    file(STRINGS ${ROOT}/${file} included REGEX "^#include \"[a-z]+/")
    list(TRANSFORM included REPLACE "^#include \"([a-z]+)/.*" "\\1")
    list(REMOVE_ITEM included ${folder} ${uses})
    if(included)
      message(SEND_ERROR "${file} includes from ${included}, which src/${folder}/CMakeLists.txt does not name")
    endif()
  endforeach()
endforeach()
