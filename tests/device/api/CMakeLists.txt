weft_tests(api USES verbs)
target_compile_definitions(api_tests PRIVATE WEFT_LIBRARY_DIR="$<TARGET_FILE_DIR:weft_api>")
target_link_libraries(api_tests PRIVATE weft_core)
