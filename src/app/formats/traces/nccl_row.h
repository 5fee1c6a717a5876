// One row of an nccl-tests table, and what rows reveal about the test that printed them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::formats {

using LogFields = std::vector<std::string_view>;

struct NcclRow {
  std::uint64_t size = 0;
  std::uint64_t pieces = 0;  // size over count times the element's size: 1, or the ranks; 0 if neither fits
  std::string reduction;     // "none" and "" differ: the second is an absent column
  bool has_root = false;
  double time_us = 0;
  double algbw = 0;
  std::optional<double> busbw;
  bool checked = false;  // the data was verified, out of place
  bool checked_in_place = false;
  std::size_t line = 0;

  // Whether algbw is size over time, as far as the printed digits tell.
  bool is_consistent() const;
};

// Split at blanks, and at the colons that end a launcher's prefix. A line too long for a row has no fields.
LogFields split_log_line(std::string_view line);

// The position of a row's first field, after any prefix, if the line starts a row.
std::optional<std::size_t> find_row(const LogFields& fields);

// The names of a table's columns, from "size" on and in lower case. Empty if a fragment has no header.
using NcclColumns = std::vector<std::string>;

// Empty unless the line is a table's header.
NcclColumns columns_of(const LogFields& fields);

// Empty if the results are missing or are not numbers.
std::optional<NcclRow> read_row(std::span<const std::string_view> fields, const NcclColumns& columns);

// size / (count x the element's size), or 0 unless that is whole.
std::uint64_t pieces_of(std::uint64_t size, std::uint64_t count, std::string_view type);

struct NcclClues {
  std::optional<bool> header_has_redop;
  std::optional<std::uint32_t> listed_ranks;
};

// As nccl-tests names it, or empty if the rows fit several. There is at least one row.
std::string_view infer_test(std::span<const NcclRow> rows, const NcclClues& clues);
std::optional<std::uint32_t> infer_ranks(std::span<const NcclRow> rows, std::string_view test);

// Whether that test, on that many ranks if they are known, could have printed the row.
bool could_print(const NcclRow& row, std::string_view test, std::optional<std::uint32_t> ranks);

}  // namespace weft::formats
