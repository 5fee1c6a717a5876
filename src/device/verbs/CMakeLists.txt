weft_shared_library(verbs weft_verbs)
target_link_libraries(weft_verbs PUBLIC weft_api)
