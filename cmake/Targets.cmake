# How every library and test program of the project is declared.

set(WEFT_WARNINGS
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion -Wold-style-cast -Wcast-qual
    -Wnon-virtual-dtor -Woverloaded-virtual -Wimplicit-fallthrough -Wdouble-promotion -Wformat=2
    # Designated initialisers leave members at their defaults on purpose.
    -Wno-missing-field-initializers
    # GCC takes the source files of a batch for headers.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

# Fused multiply-add rounds differently, and results must not depend on the processor.
add_compile_options(-ffp-contract=off)
# GCC notes that it passed cache-aligned packets differently before version 4.6.
add_compile_options(-Wno-psabi)

if(WEFT_SANITIZE)
  add_compile_options(-fsanitize=${WEFT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${WEFT_SANITIZE})
endif()

if(WEFT_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

function(weft_warnings target)
  target_compile_options(${target} PRIVATE ${WEFT_WARNINGS} $<$<BOOL:${WEFT_WERROR}>:-Werror>)
endfunction()

# For folders that take a small part of a run: less optimisation nearly halves the time to compile them.
function(weft_compile_quickly target)
  if(NOT WEFT_FUZZ)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1> $<$<CONFIG:Sanitize>:-O0>)
  endif()
endfunction()

# weft_library(NAME [USES folder...] [LINKS library...]): the sources in and below the current folder.
# Each can be part of lib_mrc.so or of the Python module. Hidden symbols keep its calls as direct as a program's.
function(weft_library name)
  cmake_parse_arguments(ARG "" "" "USES;LINKS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  list(TRANSFORM ARG_USES PREPEND weft_)
  if(NOT sources)
    add_library(weft_${name} INTERFACE)
    target_link_libraries(weft_${name} INTERFACE ${ARG_USES} ${ARG_LINKS})
    return()
  endif()
  add_library(weft_${name} STATIC ${sources})
  target_include_directories(weft_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(weft_${name} PUBLIC ${ARG_USES} ${ARG_LINKS})
  weft_warnings(weft_${name})
  set_target_properties(weft_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
endfunction()

# weft_tests(NAME [USES folder...] [LINKS library...]): one program from the tests in the current folder.
# Suites whose names end in "Slow" are left out of the quick set that runs under the sanitizers.
function(weft_tests name)
  cmake_parse_arguments(ARG "" "" "USES;LINKS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(TRANSFORM ARG_USES PREPEND weft_)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE ${ARG_USES} ${ARG_LINKS} test_support GTest::gtest_main)
  # CTest starts the tests of higher cost first, which leaves the quick ones to keep every core busy to the end.
  set(discovery DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 900)
  gtest_discover_tests(${name}_tests TEST_FILTER "*Slow.*" ${discovery} COST 1000)
  gtest_discover_tests(${name}_tests TEST_FILTER "-*Slow.*" ${discovery})
endfunction()

# weft_shared_library(NAME FILE): lib/libFILE.so, from the current folder. It exports only what a header marks so.
function(weft_shared_library name file)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(weft_${name} SHARED ${sources})
  target_include_directories(weft_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
  target_link_options(weft_${name} PRIVATE LINKER:--as-needed LINKER:--exclude-libs,ALL)
  set_target_properties(weft_${name} PROPERTIES
    OUTPUT_NAME ${file} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    CXX_VISIBILITY_PRESET hidden)
  weft_warnings(weft_${name})
endfunction()
