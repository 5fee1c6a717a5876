find_package(nlohmann_json REQUIRED)
weft_tests(settings USES formats LINKS nlohmann_json::nlohmann_json)
add_dependencies(settings_tests weft)
