// Keeps each run of a comparison as soon as it ends, so that an interrupted sweep can resume.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "app/report/compare/comparison.h"

namespace weft::report {

// Everything that decides a result: the settings, and the size and date of the input files and of the
// program.
std::string run_identity(const Value& settings, const std::string& program,
                         const std::vector<std::string>& input_files);

// May be used from several threads.
class RunStore {
 public:
  // Throws an InputError unless the folder can be written to.
  explicit RunStore(std::filesystem::path folder);

  // Empty also if the file is damaged.
  std::optional<ComparedRun> find(const std::string& identity) const;
  void keep(const std::string& identity, const ComparedRun& run) const;

 private:
  std::filesystem::path path_of(const std::string& identity) const;

  std::filesystem::path folder_;
};

}  // namespace weft::report
