weft_tests(api USES verbs)
target_link_libraries(api_tests PRIVATE weft_core)
