// The JSON that nccl-tests writes with -J, and the records that rccl-tests writes with -Z json.
#include <fmt/core.h>

#include <algorithm>

#include "app/formats/format.h"
#include "app/formats/text/json_reader.h"
#include "app/formats/text/line_reader.h"
#include "app/formats/traces/nccl_table.h"
#include "core/text/number_text.h"
#include "core/text/text.h"
#include "network/topology/settings.h"

namespace weft::formats {
namespace {

using nlohmann::json;

// Null if there is none.
const json& member(const json& object, const char* key) {
  static const json none;
  return object.contains(key) ? object[key] : none;
}

// Both tools write some numbers as text.
std::string word_at(const json& object, const char* key) {
  const json& value = member(object, key);
  if (value.is_string()) return std::string(trim(value.get_ref<const std::string&>()));
  return value.is_number() ? value.dump() : "";
}

template <class Number>
std::optional<Number> number_at(const json& object, const char* key) {
  return to_number<Number>(word_at(object, key));
}

class ResultsReader {
 public:
  ResultsReader(const TextFile& file, Warnings& warnings) : where_{file.path}, warnings_(warnings) {}

  void read(const json& value) {
    if (value.contains("results")) return read_nccl_run(value);
    if (!value.is_array()) return read_rccl_record(value);
    for (const json& record : value) read_rccl_record(record);
  }

  std::vector<Sweep> sweeps() && {
    std::vector<Sweep> sweeps;
    for (NcclTable& table : tables_) {
      if (!table.rows.empty()) sweeps.push_back(std::move(table).to_sweep(where_.file, warnings_));
    }
    if (sweeps.empty())
      throw InputError(where_, "these results have none with a size and an out-of-place time");
    return sweeps;
  }

 private:
  void read_nccl_run(const json& root) {
    NcclTable& table = tables_.emplace_back();
    if (const json& arguments = member(root, "args");
        arguments.is_array() && !arguments.empty() && arguments[0].is_string()) {
      // A program that was renamed tells nothing.
      const auto& program = arguments[0].get_ref<const std::string&>();
      if (program.find("_perf") != std::string::npos) table.name_test(program);
    }
    read_set_up(root, table);
    for (const json& result : member(root, "results")) {
      const json& measured = member(result, "out_of_place");
      if (measured.contains("cpu_time")) throw InputError(where_, kCpuTimeIsRefused);
      if (measured.is_null()) continue;
      NcclRow row = row_of(result, measured, "alg_bw", "bus_bw", table);
      row.pieces =
          pieces_of(row.size, number_at<std::uint64_t>(result, "count").value_or(0), word_at(result, "type"));
      row.has_root = number_at<int>(result, "root") >= 0;
      row.checked = member(measured, "nwrong").is_number();
      row.checked_in_place = member(member(result, "in_place"), "nwrong").is_number();
      table.add(std::move(row), where_, warnings_);
    }
    if (word_at(member(root, "out_of_bounds"), "okay") == "false")
      warn(warnings_, where_, "this test failed its check of the data");
  }

  static void read_set_up(const json& root, NcclTable& table) {
    LoggedRun& logged = table.run.logged;
    if (const auto code = number_at<std::uint64_t>(root, "nccl_version"))
      logged.version = version_from_code(*code);
    for (const json& entry : member(root, "env")) {
      const std::string text = entry.is_string() ? entry.get<std::string>() : "";
      const std::size_t equals = text.find('=');
      if (text.starts_with("NCCL_") && equals != std::string::npos)
        logged.variables[text.substr(0, equals)] = text.substr(equals + 1);
    }
    const json& config = member(root, "config");
    // Each process lists only the first of its GPUs.
    const std::uint32_t each =
        std::clamp(number_at<std::uint16_t>(config, "nthreads").value_or(1) *
                       std::uint32_t{number_at<std::uint16_t>(config, "ngpus").value_or(1)},
                   1U, 64U);
    for (const json& device : member(config, "devices")) {
      const std::string group = device.contains("group") ? word_at(device, "group") : "0";
      table.groups.insert(group);
      logged.gpu = word_at(device, "device_info");
      const std::uint64_t first = number_at<std::uint32_t>(device, "rank").value_or(0);
      for (std::uint32_t local = 0; group == "0" && local < each; ++local)
        table.host_of_rank.try_emplace(std::to_string(first + local), word_at(device, "hostname"));
    }
  }

  void read_rccl_record(const json& record) {
    if (word_at(record, "inPlace") == "1") return;
    NcclTable stated;
    stated.name_test(word_at(record, "name"));
    // Its "ranks" are processes.
    const std::uint64_t each =
        number_at<std::uint16_t>(record, record.contains("gpus") ? "gpus" : "gpusPerRank").value_or(1);
    const std::uint64_t ranks = each * number_at<std::uint32_t>(record, "ranks").value_or(1);
    const std::uint64_t local = each * number_at<std::uint16_t>(record, "ranksPerNode").value_or(1);
    if (ranks == 0 || ranks > topology::kMaxGpus || local == 0 || local > 1024)
      throw InputError(where_, "a record's number of ranks is out of range");
    stated.run.ranks = static_cast<std::uint32_t>(ranks);
    stated.run.gpus_per_server = static_cast<std::uint32_t>(local);
    if (tables_.empty() || tables_.back().run.test != stated.run.test ||
        tables_.back().run.ranks != stated.run.ranks)
      tables_.push_back(std::move(stated));
    NcclRow row = row_of(record, record, "algBw", "busBw", tables_.back());
    tables_.back().add(std::move(row), where_, warnings_);
  }

  NcclRow row_of(const json& result, const json& measured, const char* algbw, const char* busbw,
                 const NcclTable& table) const {
    const auto size = number_at<std::uint64_t>(result, "size");
    const auto time = number_at<double>(measured, "time");
    if (!size || !time)
      throw InputError(
          where_, fmt::format("result {} lacks a number for its size or its time", table.rows.size() + 1));
    return {.size = *size,
            .reduction = word_at(result, "redop"),
            .time_us = *time,
            .algbw = number_at<double>(measured, algbw).value_or(static_cast<double>(*size) / *time / 1e3),
            .busbw = number_at<double>(measured, busbw)};
  }

  Location where_;
  Warnings& warnings_;
  std::vector<NcclTable> tables_;
};

bool looks_like_nccl_json(const TextFile& file) {
  if (after_comments(file.text).find_first_of("{[") != 0) return false;
  return has_json_key(file.text, "out_of_place") ||
         (has_json_key(file.text, "inPlace") && has_json_key(file.text, "busBw"));
}

Input::Content read_nccl_json(const TextFile& file, Warnings& warnings) {
  ResultsReader reader(file, warnings);
  for (const json& value : read_json_sequence(file)) reader.read(value);
  return trace_of_sweeps(file.path, std::move(reader).sweeps());
}

}  // namespace

const Format kNcclJson{"the JSON of nccl-tests", looks_like_nccl_json, read_nccl_json};

}  // namespace weft::formats
