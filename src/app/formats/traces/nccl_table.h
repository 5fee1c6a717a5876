// One run of an nccl-tests or rccl-tests program, from its printed output or its JSON, and the sweep that it
// gives.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "app/formats/text/warnings.h"
#include "app/formats/traces/nccl_row.h"
#include "app/formats/traces/sweep.h"

namespace weft::formats {

inline constexpr const char* kCpuTimeIsRefused =
    "these are times of the CPU, taken with -C 1, and not of the collective: run the test without that "
    "option";

struct NcclTable {
  Sweep run;  // what is stated; its points are made from the rows
  std::vector<NcclRow> rows;
  NcclClues clues;
  std::map<std::string, std::string> host_of_rank;  // in the first group
  std::map<std::string, int> uses_of_device;        // by host, number and bus address
  std::set<std::string> groups;
  std::optional<std::uint64_t> max_bytes;  // as the test was told

  // Leaves out a row of size 0, and with a warning one whose figures disagree.
  void add(NcclRow row, const Location& where, Warnings& warnings);

  // "all_reduce", from "/opt/all_reduce_perf" or "AllReduce".
  void name_test(std::string_view program);

  // Infers what is not stated, where the rows leave no doubt. Throws an InputError if they contradict each
  // other or what is stated. There is at least one row.
  Sweep to_sweep(const std::string& path, Warnings& warnings) &&;
};

// "2.26.2", from 22602.
std::string version_from_code(std::uint64_t code);

}  // namespace weft::formats
