find_package(nlohmann_json REQUIRED)
weft_tests(lab USES formats lab LINKS nlohmann_json::nlohmann_json)
add_dependencies(lab_tests weft weft_verbs)
