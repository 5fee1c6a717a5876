#include "app/formats/traces/nccl_row.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "app/formats/text/input_limits.h"
#include "core/text/number_text.h"
#include "core/text/text.h"
#include "network/topology/settings.h"

namespace weft::formats {
namespace {

// Half of the last digit of a printed bandwidth.
constexpr double kPrintedRounding = 0.005;

constexpr auto kElementSizes = std::to_array<std::pair<std::string_view, std::uint64_t>>({{"int8", 1},
                                                                                          {"uint8", 1},
                                                                                          {"char", 1},
                                                                                          {"f8e4m3", 1},
                                                                                          {"f8e5m2", 1},
                                                                                          {"fp8_e4m3", 1},
                                                                                          {"fp8_e5m2", 1},
                                                                                          {"half", 2},
                                                                                          {"bfloat16", 2},
                                                                                          {"int", 4},
                                                                                          {"int32", 4},
                                                                                          {"uint32", 4},
                                                                                          {"float", 4},
                                                                                          {"int64", 8},
                                                                                          {"uint64", 8},
                                                                                          {"double", 8}});

std::uint64_t element_size(std::string_view type) {
  for (const auto& [name, size] : kElementSizes) {
    if (equal_ignoring_case(name, type)) return size;
  }
  return 0;
}

bool is_date(std::string_view field) { return field.size() >= 10 && field[4] == '-' && field[7] == '-'; }

// The all-reduce's factor is 2(n - 1)/n, so each row confines n to a range.
std::optional<std::uint32_t> ranks_from_bus_factor(std::span<const NcclRow> rows) {
  double least = 2;
  double most = topology::kMaxGpus;
  for (const NcclRow& row : rows) {
    if (row.algbw <= kPrintedRounding || !row.busbw) continue;
    const double low = (*row.busbw - kPrintedRounding) / (row.algbw + kPrintedRounding);
    const double high = (*row.busbw + kPrintedRounding) / (row.algbw - kPrintedRounding);
    if (low < 2) least = std::max(least, std::ceil(2 / (2 - low)));
    if (high < 2) most = std::min(most, std::floor(2 / (2 - high)));
  }
  return least == most ? std::optional(static_cast<std::uint32_t>(least)) : std::nullopt;
}

const NcclRow& largest(std::span<const NcclRow> rows) {
  return *std::ranges::max_element(rows, {}, &NcclRow::size);
}

}  // namespace

bool NcclRow::is_consistent() const {
  const double expected = static_cast<double>(size) / time_us / 1e3;
  return std::abs(expected - algbw) <= 2 * kPrintedRounding + expected * 0.02;
}

LogFields split_log_line(std::string_view line) {
  LogFields fields;
  if (line.size() > kMaxRowLength) return fields;
  while (!line.empty()) {
    // The last two are the bytes of a no-break space.
    const std::size_t end = std::min(line.find_first_of(" \t:\xc2\xa0"), line.size());
    if (end > 0) fields.push_back(line.substr(0, end));
    line.remove_prefix(std::min(end + 1, line.size()));
  }
  return fields;
}

std::optional<std::size_t> find_row(const LogFields& fields) {
  for (std::size_t at = 0; at + 2 < fields.size() && !fields[at].starts_with('#'); ++at) {
    if (starts_with_digit(fields[at]) && starts_with_digit(fields[at + 1]) &&
        element_size(fields[at + 2]) > 0)
      return at;
  }
  return std::nullopt;
}

NcclColumns columns_of(const LogFields& fields) {
  const auto has = [&](std::string_view name) {
    return std::ranges::any_of(fields,
                               [&](std::string_view field) { return equal_ignoring_case(field, name); });
  };
  NcclColumns columns;
  if (!has("algbw") || !has("busbw")) return columns;
  for (const std::string_view field : fields) {
    const std::string name = lower_case(field.starts_with('#') ? field.substr(1) : field);
    if (!columns.empty() || name == "size" || name == "bytes") columns.push_back(name);
  }
  return columns;
}

std::uint64_t pieces_of(std::uint64_t size, std::uint64_t count, std::string_view type) {
  const std::uint64_t width = element_size(type);
  return width > 0 && count > 0 && size / width % count == 0 ? size / width / count : 0;
}

namespace {

// Without a header, the fields after the type tell: a word is the reduction, and results come in fours.
NcclColumns columns_by_count(std::span<const std::string_view> fields) {
  NcclColumns columns{"size", "count", "type"};
  if (fields.size() < columns.size()) return {};
  if (fields.size() > columns.size() && !to_number<double>(fields[columns.size()]))
    columns.emplace_back("redop");
  if ((fields.size() - columns.size()) % 2 == 1) columns.emplace_back("root");
  const std::size_t results = fields.size() - columns.size();
  if (results == 0 || results % 4 != 0) return {};
  for (int part = results == 4 ? 1 : 0; part < 2; ++part) {
    columns.insert(columns.end(), {"time", "algbw", "busbw", "wrong"});
    if (results > 8) columns.resize(columns.size() + results / 2 - 4);
  }
  return columns;
}

std::optional<NcclRow> read_columns(std::span<const std::string_view> fields, NcclColumns columns) {
  // The field under the first column of that name, or under the second, which is in place.
  const auto under = [&](std::string_view name, bool in_place = false) -> std::string_view {
    auto found = std::ranges::find(columns, name);
    if (in_place && found != columns.end()) found = std::find(found + 1, columns.end(), name);
    const auto index = static_cast<std::size_t>(found - columns.begin());
    return found != columns.end() && index < fields.size() ? fields[index] : "";
  };
  // An old all-to-all names a redop column and leaves it empty.
  if (to_number<double>(under("redop"))) std::erase(columns, "redop");
  std::ranges::replace(columns, std::string("error"), std::string("wrong"));
  const auto size = to_number<std::uint64_t>(under("size"));
  const auto count = to_number<std::uint64_t>(under("count"));
  const auto root = under("root").empty() ? -1 : to_number<std::int32_t>(under("root"));
  const auto time = to_number<double>(under("time"), 0);
  const auto algbw = to_number<double>(under("algbw"));
  const auto busbw = to_number<double>(under("busbw"));
  if (!size || !count || !root || !time || !algbw || !busbw) return std::nullopt;
  const auto is_checked = [&](bool in_place) {
    return to_number<double>(under("wrong", in_place)).has_value();
  };
  const bool checked = is_checked(false) && !under("wrong", true).empty();
  return NcclRow{.size = *size,
                 .pieces = pieces_of(*size, *count, under("type")),
                 .reduction = std::string(under("redop")),
                 .has_root = *root >= 0,
                 .time_us = *time,
                 .algbw = *algbw,
                 .busbw = busbw,
                 .checked = checked,
                 .checked_in_place = checked && is_checked(true)};
}

}  // namespace

std::optional<NcclRow> read_row(std::span<const std::string_view> fields, const NcclColumns& columns) {
  fields = {fields.begin(), std::ranges::find_if(fields, is_date)};
  std::optional<NcclRow> named = read_columns(fields, columns);
  if (named && (named->size == 0 || named->is_consistent())) return named;
  // People also paste rows under the header of another version.
  const std::optional<NcclRow> counted = read_columns(fields, columns_by_count(fields));
  return counted ? counted : named;
}

namespace {

std::string_view all_gather_or_all_to_all(const NcclRow& row, const NcclClues& clues) {
  if (row.checked) return row.checked_in_place ? "all_gather" : "alltoall";
  // Before 2022 only the all-to-all had a redop column that it left empty.
  if (row.reduction.empty() && clues.header_has_redop)
    return *clues.header_has_redop ? "alltoall" : "all_gather";
  return "";
}

}  // namespace

// All-to-all and send-recv have no in-place form, and so never verify it.
std::string_view infer_test(std::span<const NcclRow> rows, const NcclClues& clues) {
  const NcclRow& row = largest(rows);
  const bool reduces = !row.reduction.empty() && !equal_ignoring_case(row.reduction, "none");
  if (row.pieces == 0) return "";
  if (row.pieces > 1) {
    if (row.has_root) return "gather or scatter";
    return reduces ? "reduce_scatter" : all_gather_or_all_to_all(row, clues);
  }
  if (row.has_root) return reduces ? "reduce" : "broadcast";
  if (!reduces) return "sendrecv";
  if (row.busbw > row.algbw + 2 * kPrintedRounding) return "all_reduce";
  if (row.checked) return row.checked_in_place ? "all_reduce" : "sendrecv";
  return clues.listed_ranks > 2U && row.algbw > 0.1 ? "sendrecv" : "";
}

std::optional<std::uint32_t> infer_ranks(std::span<const NcclRow> rows, std::string_view test) {
  if (test == "all_reduce") return ranks_from_bus_factor(rows);
  const NcclRow& row = largest(rows);
  if (row.pieces < 2 || row.pieces > topology::kMaxGpus) return std::nullopt;
  // A count that was retyped shows in a bus bandwidth other than (n - 1)/n of algbw.
  const double expected = row.algbw * (1 - 1 / static_cast<double>(row.pieces));
  if (std::abs(expected - row.busbw.value_or(expected)) > 3 * kPrintedRounding) return std::nullopt;
  return static_cast<std::uint32_t>(row.pieces);
}

bool could_print(const NcclRow& row, std::string_view test, std::optional<std::uint32_t> ranks) {
  const bool is_split = test == "all_gather" || test == "reduce_scatter" || test == "alltoall";
  const bool is_whole = test == "all_reduce" || test == "sendrecv" || test == "broadcast" || test == "reduce";
  if (!is_split && !is_whole) return true;
  if (is_whole && row.pieces > 1) return false;
  const bool reduces = !row.reduction.empty() && !equal_ignoring_case(row.reduction, "none");
  const bool says_none = equal_ignoring_case(row.reduction, "none");
  if ((test.find("reduce") != std::string_view::npos && says_none) || (test == "all_gather" && reduces))
    return false;
  if (!row.busbw) return true;
  // Bus bandwidth is algbw times a factor, which is known or else lies in a range.
  const auto factor = [&](double n) {
    if (test == "all_reduce") return 2 * (n - 1) / n;
    return is_split ? (n - 1) / n : 1;
  };
  // Large figures are printed with fewer decimals.
  const double slack = 4 * kPrintedRounding + row.algbw * 0.001;
  return row.busbw >= row.algbw * factor(ranks.value_or(1)) - slack &&
         row.busbw <= row.algbw * factor(ranks.value_or(topology::kMaxGpus)) + slack;
}

}  // namespace weft::formats
