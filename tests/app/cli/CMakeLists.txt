find_package(nlohmann_json REQUIRED)
weft_tests(cli USES cli LINKS nlohmann_json::nlohmann_json)
add_dependencies(cli_tests weft)
target_compile_definitions(cli_tests PRIVATE WEFT_PROGRAM="$<TARGET_FILE:weft>")
