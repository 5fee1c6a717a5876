find_package(nlohmann_json REQUIRED)
weft_tests(settings USES formats LINKS nlohmann_json::nlohmann_json)
add_dependencies(settings_tests weft)
target_compile_definitions(settings_tests PRIVATE WEFT_READS_CHAKRA=$<BOOL:${PROTOZERO_INCLUDE_DIR}>)
