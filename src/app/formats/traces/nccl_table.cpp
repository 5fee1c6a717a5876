#include "app/formats/traces/nccl_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "app/formats/text/input_limits.h"
#include "core/text/text.h"
#include "workload/library/nccl_tests.h"

namespace weft::formats {
namespace {

std::optional<workload::CollectiveKind> kind_of_test(std::string_view test) {
  const auto* found = std::ranges::find(workload::kNcclTestNames, test);
  if (found == workload::kNcclTestNames.end()) return std::nullopt;
  return static_cast<workload::CollectiveKind>(found - workload::kNcclTestNames.begin());
}

std::string without_underscores(std::string_view name) {
  std::string plain(name);
  std::erase(plain, '_');
  return plain;
}

void check_rows(const NcclTable& table, std::optional<std::uint32_t> ranks, const std::string& path) {
  const std::string& test = table.run.test;
  for (const NcclRow& row : table.rows) {
    if (could_print(row, test, ranks)) continue;
    const std::string on = ranks && could_print(row, test, {}) ? " on " + counted(*ranks, "rank") : "";
    throw InputError(
        {path, row.line},
        fmt::format("the rest of the log is of {}{}, which cannot give the row of {} bytes. Are parts of "
                    "different runs pasted together?",
                    test, on, row.size));
  }
}

// People shorten the list of ranks, so the rows come first, and a list with a gap is not used.
std::optional<std::uint32_t> count_ranks(const NcclTable& table, const Location& where, Warnings& warnings) {
  if (table.run.ranks) return table.run.ranks;
  const std::optional<std::uint32_t> listed = table.clues.listed_ranks;
  std::optional<std::uint32_t> shown = infer_ranks(table.rows, table.run.test);
  if (!shown)
    shown = infer_ranks({&*std::ranges::max_element(table.rows, {}, &NcclRow::size), 1}, table.run.test);
  if (!listed || shown == listed) return shown;
  if (shown && shown < listed) {
    throw InputError(
        where,
        fmt::format("the log lists {}, but its rows are of {}. Are parts of different runs pasted together?",
                    counted(*listed, "rank"), *shown));
  }
  const bool has_no_gap = table.groups.size() > 1 || table.host_of_rank.contains(std::to_string(*listed - 1));
  const bool fits = std::ranges::all_of(
      table.rows, [&](const NcclRow& row) { return could_print(row, table.run.test, listed); });
  if (!shown && has_no_gap && fits) return listed;
  if (has_no_gap) {
    warn(warnings, where,
         fmt::format("the log lists {}, but its rows are of {}, so the list is not used",
                     counted(*listed, "rank"), shown ? std::to_string(*shown) : "another number"));
  }
  return shown;
}

}  // namespace

void NcclTable::add(NcclRow row, const Location& where, Warnings& warnings) {
  if (row.size == 0) return;
  if (row.size > static_cast<std::uint64_t>(kMaxTransfer.count()) || row.time_us > kMaxTime.in_us() ||
      row.time_us < 0.001)
    throw InputError(where, "expected a size of at most 1TiB, and a time from 1 ns to a day");
  if (!row.is_consistent()) {
    return warn(warnings, where,
                fmt::format("the row is skipped, as {} bytes in {} us is not its algbw of {} GB/s", row.size,
                            row.time_us, row.algbw));
  }
  row.line = where.line;
  rows.push_back(std::move(row));
}

void NcclTable::name_test(std::string_view program) {
  const std::string name = lower_case(program.substr(program.rfind('/') + 1));
  run.test = printable(name.substr(0, name.rfind("_perf")));
  for (const std::string_view known : workload::kNcclTestNames) {
    if (without_underscores(known) == without_underscores(run.test)) run.test = known;
  }
}

Sweep NcclTable::to_sweep(const std::string& path, Warnings& warnings) && {
  run.line = rows.front().line;
  const Location where{path, run.line};
  const auto listed = static_cast<std::uint32_t>(host_of_rank.size());
  if (listed > 0) clues.listed_ranks = listed;
  if (run.test.empty()) run.test = infer_test(rows, clues);
  run.kind = kind_of_test(run.test);
  check_rows(*this, std::nullopt, path);
  run.ranks = count_ranks(*this, where, warnings);
  check_rows(*this, run.ranks, path);
  std::set<std::string_view> hosts;
  for (const auto& [rank, host] : host_of_rank) hosts.insert(host);
  if (listed > 0 && run.ranks == listed && listed % hosts.size() == 0)
    run.gpus_per_server = static_cast<std::uint32_t>(listed / hosts.size());
  if (run.gpus_per_server > 1 && host_of_rank["0"] != host_of_rank["1"])
    warn(warnings, where, "the log's ranks alternate between servers, and are simulated server after server");
  if (groups.size() > 1)
    warn(warnings, where,
         fmt::format("the test ran {} groups side by side, and one of them is simulated", groups.size()));
  for (const NcclRow& row : rows)
    run.points.push_back(
        {Bytes(static_cast<std::int64_t>(row.size)), Time::ps(std::llround(row.time_us * 1e6))});
  if (const NcclRow& largest = *std::ranges::max_element(rows, {}, &NcclRow::size);
      largest.size > max_bytes.value_or(largest.size)) {
    warn(
        warnings, {path, largest.line},
        fmt::format(
            "this row is larger than the test's maxBytes of {}. Are parts of different runs pasted together?",
            max_bytes.value_or(0)));
  }
  return std::move(run);
}

std::string version_from_code(std::uint64_t code) {
  // Up to 2.8 the minor version had one digit.
  const std::uint64_t major = code < 10'000 ? 1000 : 10'000;
  return fmt::format("{}.{}.{}", code / major, code % major / 100, code % 100);
}

}  // namespace weft::formats
