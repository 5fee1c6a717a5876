// Files that appear whole or not at all, so that a failure leaves earlier results as they were.
#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <vector>

#include "report/run_record.h"

namespace weft::report {

struct OutputFile {
  std::filesystem::path path;
  std::function<void(std::ostream&, const RunRecord&)> write;
};

OutputFile json_file(const std::filesystem::path& path);

OutputFile watch_file(const std::filesystem::path& folder);

// What --out always writes.
std::vector<OutputFile> files_in(const std::filesystem::path& folder);

// Makes the folders, and throws an InputError unless every file could be written. Call it before the run.
void check_writable(const std::vector<OutputFile>& files);

// Writes each beside its place, and moves them in only when all are complete.
void write_files(const std::vector<OutputFile>& files, const RunRecord& run);

}  // namespace weft::report
