// The report: one HTML file that needs nothing else.
#pragma once

#include <string>

#include "app/report/compare/comparison.h"
#include "app/report/run/run_record.h"
#include "app/report/search/search_result.h"
#include "sim/scenario/setup.h"

namespace weft::report {

inline constexpr const char* kPageName = "report.html";

// The page stays under 5 MB. What does not fit is left out, starting with the worst rows, and the page says
// so.
std::string html_page(const Comparison& comparison);

std::string html_page(const SearchResult& result);

// The same for one run, whose result lists its links.
std::string html_page(const sim::Setup& setup, const RunRecord& run);

}  // namespace weft::report
