find_package(nlohmann_json REQUIRED)
weft_tests(cli USES cli LINKS nlohmann_json::nlohmann_json)
add_dependencies(cli_tests weft)
