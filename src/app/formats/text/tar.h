// Unpacks a tar archive in memory, with libarchive.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::formats {

struct TarMember {
  std::string name;
  std::string content;
};

bool looks_like_tar(std::string_view bytes);

// The regular files, which together are never larger than `bytes`. Throws an InputError at `path` if the
// archive is cut short or damaged.
std::vector<TarMember> read_tar(const std::string& path, std::string_view bytes);

}  // namespace weft::formats
