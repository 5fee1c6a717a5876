find_package(CLI11 REQUIRED)

weft_library(cli USES core wire engine mpi assembly run perf lab formats report facade)
target_link_libraries(weft_cli PRIVATE CLI11::CLI11)
target_compile_definitions(weft_cli PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
weft_compile_quickly(weft_cli)

add_executable(weft main.cpp)
target_link_libraries(weft PRIVATE weft_cli)
set_target_properties(weft PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
weft_warnings(weft)
