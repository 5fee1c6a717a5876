find_package(nlohmann_json REQUIRED)

weft_library(report USES core lab sim study topology wire)
target_link_libraries(weft_report PRIVATE nlohmann_json::nlohmann_json)
# Reporting takes a small part of a run, and this halves the time to compile it.
target_compile_options(weft_report PRIVATE $<$<CONFIG:Release>:-O1>)
