// Columns of text, lined up for a terminal, and numbers rounded for reading.
#pragma once

#include <string>
#include <vector>

#include "core/units.h"

namespace weft::report {

using Row = std::vector<std::string>;

// `alignment` has an "l" or an "r" for each column. Control characters in cells are replaced.
std::string text_table(const std::vector<Row>& rows, std::string_view alignment);

std::string readable(Time time);   // "2,861.4 us"
std::string readable(Bytes size);  // "2.05 GB"
std::string readable_percent(double share);
std::string readable_availability(double share);  // "99.987%"
std::string readable_figure(double figure);       // "0.0312", "12,480"
std::string readable_seconds(double seconds);     // "0.42 s", "3 min"

std::string rounded_count(double count);

}  // namespace weft::report
