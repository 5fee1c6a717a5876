# Run by CPack: writes the package's copyright file, with the notices of the libraries that are compiled in.
set(text "Weft is under the Apache License 2.0, which is in /usr/share/common-licenses/Apache-2.0.

The program holds code of the libraries below, and each HTML report holds Chart.js.
")
foreach(package libjs-chart.js libcli11-dev libfmt-dev libprotozero-dev libtomlplusplus-dev nlohmann-json3-dev)
  set(notice_file /usr/share/doc/${package}/copyright)
  if(NOT EXISTS ${notice_file})
    message(FATAL_ERROR "The package must carry the notice in ${notice_file}: install ${package}")
  endif()
  file(READ ${notice_file} notice)
  string(APPEND text "\n==== ${package} ====\n\n${notice}")
endforeach()

set(copyright "${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share/doc/weft/copyright")
file(WRITE "${copyright}" "${text}")
file(CHMOD "${copyright}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
