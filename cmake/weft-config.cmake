# find_package(weft) gives two targets:
#   weft::mrc    lib_mrc.so and its headers, with libibverbs
#   weft::verbs  the stand-in for libibverbs. Preload $<TARGET_FILE:weft::verbs>

find_path(weft_VERBS_INCLUDE_DIR infiniband/verbs.h)
find_library(weft_VERBS_LIBRARY ibverbs)
if(NOT weft_VERBS_INCLUDE_DIR OR NOT weft_VERBS_LIBRARY)
  set(${CMAKE_FIND_PACKAGE_NAME}_FOUND FALSE)
  set(${CMAKE_FIND_PACKAGE_NAME}_NOT_FOUND_MESSAGE "mrc.h needs rdma-core: on Debian, install libibverbs-dev")
elseif(NOT TARGET weft::mrc)
  include("${CMAKE_CURRENT_LIST_DIR}/weft-targets.cmake")
  target_include_directories(weft::mrc INTERFACE "${weft_VERBS_INCLUDE_DIR}")
  target_link_libraries(weft::mrc INTERFACE "${weft_VERBS_LIBRARY}")
endif()
