weft_shared_library(verbs weft_verbs)
target_link_libraries(weft_verbs PUBLIC weft_api PRIVATE ${CMAKE_DL_LIBS})
set_source_files_properties(sysfs.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
