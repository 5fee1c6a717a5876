// Files that appear whole or not at all, so that a failure leaves earlier results as they were.
#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <vector>

#include "app/report/run/run_record.h"

namespace weft::report {

struct OutputFile {
  std::filesystem::path path;
  std::function<void(std::ostream&)> write;
};

// `run` must outlive these files, which read it only when they are written.
OutputFile json_file(const std::filesystem::path& path, const RunRecord& run);

OutputFile throughput_file(const std::filesystem::path& folder, const RunRecord& run);
OutputFile watch_file(const std::filesystem::path& folder, const RunRecord& run);

// What --out always writes.
std::vector<OutputFile> files_in(const std::filesystem::path& folder, const RunRecord& run);

// Makes the folders, and throws an InputError unless every file could be written. Call it before the run.
void check_writable(const std::vector<OutputFile>& files);

// Writes each beside its place, and moves them in only when all are complete.
void write_files(const std::vector<OutputFile>& files);

}  // namespace weft::report
