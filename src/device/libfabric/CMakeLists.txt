find_path(FABRIC_INCLUDE_DIR rdma/providers/fi_prov.h)
find_library(FABRIC_LIBRARY fabric)
if(NOT FABRIC_INCLUDE_DIR OR NOT FABRIC_LIBRARY)
  message(STATUS "libfabric was not found, so its provider is left out")
  return()
endif()

weft_shared_library(libfabric mrc-fi)
target_include_directories(weft_libfabric SYSTEM PRIVATE ${FABRIC_INCLUDE_DIR})
target_link_libraries(weft_libfabric PRIVATE weft_messaging PRIVATE weft_net PRIVATE ${FABRIC_LIBRARY})
target_compile_definitions(weft_libfabric PRIVATE WEFT_MAJOR=${PROJECT_VERSION_MAJOR} WEFT_MINOR=${PROJECT_VERSION_MINOR})
# libfabric unloads its providers at exit, when a program that has closed nothing still has the device's thread.
target_link_options(weft_libfabric PRIVATE LINKER:-z,nodelete)
