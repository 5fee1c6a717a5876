cmake_minimum_required(VERSION 3.25)
project(weft VERSION 0.1.0 DESCRIPTION "Packet-level simulator of AI training networks" LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(WEFT_TESTS "Build the tests" ON)
option(WEFT_WERROR "Treat warnings in the source as errors" OFF)
option(WEFT_FUZZ "Build the libFuzzer program, which needs Clang" OFF)
set(WEFT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

# Most of the time to compile or lint a file goes into the standard headers, so files are taken in batches.
# Names in anonymous namespaces must therefore be unique within a folder.
option(CMAKE_UNITY_BUILD "Compile the files of a folder in batches" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 10)

find_program(CCACHE ccache)
if(CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # With a base folder ccache compares relative paths, so that clones at different places share their objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

include(cmake/Conda.cmake)
find_package(fmt REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  # Keeps fmt::format in fmt/core.h, which with Debian's fmt 9 is the header that compiles quickly.
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
endif()
find_package(Threads REQUIRED)

include(cmake/Npm.cmake)
include(cmake/Targets.cmake)

# src/core and each folder of a wing are one target each, and name the folders that they may use.
file(GLOB_RECURSE folders CONFIGURE_DEPENDS src/*/CMakeLists.txt)
if(SKBUILD)
  # pip builds only the Python module.
  list(FILTER folders EXCLUDE REGEX "/src/(device/[a-z]+|app/cli|sim/mpi)/CMakeLists.txt$")
endif()
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

if(SKBUILD)
  return()
endif()

if(WEFT_TESTS OR WEFT_FUZZ)
  add_subdirectory(fuzz)
endif()

include(cmake/Install.cmake)
include(cmake/Package.cmake)

if(WEFT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
