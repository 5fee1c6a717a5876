find_package(nlohmann_json REQUIRED)

weft_library(report USES core fabric lab sim study topology wire workload)
target_link_libraries(weft_report PRIVATE nlohmann_json::nlohmann_json)
# Reporting takes a small part of a run, and this halves the time to compile it.
target_compile_options(weft_report PRIVATE $<$<CONFIG:Release>:-O1>)

# The parts of the HTML report become strings in the program.
find_file(WEFT_CHART_JS NAMES chart.min.js PATH_SUFFIXES share/javascript/chart.js
          DOC "Chart.js 3 or later, as one script")
set(assets "")
function(embed constant file)
  cmake_path(ABSOLUTE_PATH file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  set(assets "${assets}const char* const ${constant} = R\"asset(${text})asset\";\n" PARENT_SCOPE)
endfunction()
embed(kReportHtml html/report.html)
embed(kReportCss html/report.css)
embed(kReportJs html/report.js)
if(WEFT_CHART_JS)
  embed(kChartJs ${WEFT_CHART_JS})
else()
  message(WARNING "Building without Chart.js: reports will lack their charts, and say so. See docs/install.md.")
  string(APPEND assets "const char* const kChartJs = \"\";\n")
endif()
file(CONFIGURE OUTPUT page_assets.inc CONTENT "@assets@" @ONLY)
target_include_directories(weft_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(weft_report PRIVATE -Wno-overlength-strings)
