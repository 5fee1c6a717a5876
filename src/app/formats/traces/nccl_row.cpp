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
    if (row.algbw <= kPrintedRounding) continue;
    const double low = (row.busbw - kPrintedRounding) / (row.algbw + kPrintedRounding);
    const double high = (row.busbw + kPrintedRounding) / (row.algbw - kPrintedRounding);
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

std::optional<NcclRow> read_row(std::span<const std::string_view> fields) {
  const auto size = to_number<std::uint64_t>(fields[0]);
  const auto count = to_number<std::uint64_t>(fields[1]);
  if (!size || !count) return std::nullopt;
  NcclRow row{.size = *size};
  const std::uint64_t elements = *size / element_size(fields[2]);
  if (*count > 0 && elements % *count == 0) row.pieces = elements / *count;

  // The header may name columns that the rows lack, so the row's own fields are counted.
  std::span rest(fields.begin() + 3, std::find_if(fields.begin() + 3, fields.end(), is_date));
  if (!rest.empty() && !to_number<double>(rest.front())) {
    row.reduction = rest.front();
    rest = rest.subspan(1);
  }
  if (rest.size() % 2 == 1) {
    const auto root = to_number<std::int32_t>(rest.front());
    if (!root) return std::nullopt;
    row.has_root = *root >= 0;
    rest = rest.subspan(1);
  }
  if (rest.empty() || rest.size() % 4 != 0) return std::nullopt;
  const auto time = to_number<double>(rest[0]);
  const auto algbw = to_number<double>(rest[1]);
  const auto busbw = to_number<double>(rest[2]);
  if (!time || !algbw || !busbw || *time < 0) return std::nullopt;
  row.time_us = *time;
  row.algbw = *algbw;
  row.busbw = *busbw;
  const auto all_numbers = [](std::span<const std::string_view> group) {
    return std::ranges::none_of(group,
                                [](std::string_view field) { return equal_ignoring_case(field, "N/A"); });
  };
  row.checked = rest.size() > 4 && all_numbers(rest.first(rest.size() / 2));
  row.checked_in_place = row.checked && all_numbers(rest.last(rest.size() / 2));
  return row;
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
  if (std::abs(expected - row.busbw) > 3 * kPrintedRounding) return std::nullopt;
  return static_cast<std::uint32_t>(row.pieces);
}

}  // namespace weft::formats
