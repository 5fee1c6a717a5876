weft_library(fuzz USES core wire scenario assembly run net messaging formats)
target_include_directories(weft_fuzz PUBLIC ${PROJECT_SOURCE_DIR})
# The time goes into the code under test.
target_compile_options(weft_fuzz PRIVATE $<$<NOT:$<BOOL:${WEFT_FUZZ}>>:-O0>)

# Every build compiles and lints the entry points, but only Clang has the library that calls them.
add_library(weft_fuzz_main OBJECT main.cpp)
target_link_libraries(weft_fuzz_main PUBLIC weft_fuzz)
weft_warnings(weft_fuzz_main)

if(WEFT_FUZZ)
  add_executable(weft-fuzz)
  target_link_libraries(weft-fuzz PRIVATE weft_fuzz_main)
  target_link_options(weft-fuzz PRIVATE -fsanitize=fuzzer)
  set_target_properties(weft-fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
