# `weft lab` puts this folder on its commands' PYTHONPATH.
file(GLOB files CONFIGURE_DEPENDS weft_torch/*.py)
foreach(file IN LISTS files)
  cmake_path(GET file FILENAME name)
  configure_file(${file} ${PROJECT_BINARY_DIR}/lib/python/weft_torch/${name} COPYONLY)
endforeach()
