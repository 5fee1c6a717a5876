find_package(nlohmann_json REQUIRED)
weft_tests(report USES report LINKS nlohmann_json::nlohmann_json)
