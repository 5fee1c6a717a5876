// Finds the files of a trace that has one for each rank, named PREFIX.RANK.et and perhaps gzipped.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::formats {

struct RankFile {
  std::string path;
  std::function<std::string()> read;
};

// `path`, and the files beside it whose names differ only in their last number.
std::vector<std::string> files_numbered_like(const std::string& path);

// By rank: the set that `path` belongs to or, if its `bytes` are a tar archive, that it holds. `bytes` must
// outlive the result. Throws an InputError that names the ranks missing below the highest.
std::vector<RankFile> find_rank_files(const std::string& path, std::string_view bytes);

}  // namespace weft::formats
