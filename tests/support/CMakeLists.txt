# What every test program links, and how tests are compiled.
add_library(test_support STATIC paths.cpp same_result.cpp)
set_target_properties(test_support PROPERTIES UNITY_BUILD OFF)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_support PUBLIC GTest::gmock PRIVATE fmt::fmt)
target_compile_options(test_support PUBLIC
  # The tests spend their time in the libraries, and compile three times as fast unoptimised.
  -O0
  -Wall -Wextra -Wno-missing-field-initializers $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>
  # Every assertion holds __FILE__, and ccache can share only objects that do not name their clone.
  -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
set_property(SOURCE paths.cpp PROPERTY COMPILE_DEFINITIONS
  WEFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}" WEFT_PROGRAM="$<TARGET_FILE:weft>"
  WEFT_LIBRARY_DIR="$<TARGET_FILE_DIR:weft_api>")
