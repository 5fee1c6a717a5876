find_path(VERBS_INCLUDE_DIR infiniband/verbs.h REQUIRED)

weft_shared_library(api _mrc)
target_include_directories(weft_api PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_include_directories(weft_api SYSTEM PUBLIC $<BUILD_INTERFACE:${VERBS_INCLUDE_DIR}>)
target_link_libraries(weft_api PRIVATE weft_net)
