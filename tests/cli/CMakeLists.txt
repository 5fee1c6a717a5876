weft_tests(cli USES cli)
add_dependencies(cli_tests weft)
target_compile_definitions(cli_tests PRIVATE WEFT_PROGRAM="$<TARGET_FILE:weft>")
