find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

weft_library(formats USES core mrc roce wire topology fabric workload sim study)
target_link_libraries(weft_formats PRIVATE tomlplusplus::tomlplusplus ZLIB::ZLIB nlohmann_json::nlohmann_json)
target_include_directories(weft_formats SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR})
# Reading takes a small part of a run, and this halves the time to compile it.
target_compile_options(weft_formats PRIVATE $<$<CONFIG:Release>:-O1>)

# Every file of designs/ becomes a string in the program.
file(GLOB designs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/designs/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${designs})
set(rows "")
foreach(design IN LISTS designs)
  cmake_path(GET design STEM name)
  file(READ ${design} text)
  string(APPEND rows "{\"${name}\", R\"toml(${text})toml\"},\n")
endforeach()
file(CONFIGURE OUTPUT built_in_designs.inc CONTENT "@rows@" @ONLY)
target_include_directories(weft_formats PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
