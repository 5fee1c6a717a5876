#include "app/formats/traces/rank_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>

#include "app/formats/text/tar.h"
#include "app/formats/text/text_file.h"
#include "core/text/number_text.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

using RankFiles = std::map<std::uint32_t, RankFile>;

// A name split round the rank's number, without any ".gz".
struct RankName {
  std::string prefix;
  std::uint32_t rank = 0;
  std::string suffix;

  bool is_sibling_of(const RankName& other) const { return prefix == other.prefix && suffix == other.suffix; }
};

std::optional<RankName> split_name(std::string_view name) {
  if (name.ends_with(".gz")) name.remove_suffix(3);
  const std::size_t last = name.find_last_of(kDigits);
  if (last == std::string_view::npos) return std::nullopt;
  const std::size_t first = name.find_last_not_of(kDigits, last) + 1;
  std::string_view suffix = name.substr(first);
  const auto rank = take_number<std::uint32_t>(suffix);
  // The 8 of "all_reduce_8npus.et" is no rank.
  if (!rank || (!suffix.empty() && suffix.front() != '.')) return std::nullopt;
  return RankName{std::string(name.substr(0, first)), *rank, std::string(suffix)};
}

RankFiles beside(const std::filesystem::path& path, std::string_view bytes) {
  const std::optional<RankName> own = split_name(path.filename().string());
  RankFiles files;
  files[own ? own->rank : 0] = {path.string(), [=] { return std::string(bytes); }};
  if (!own) return files;
  // Sorted, so that a rank with two files gets the same one everywhere.
  std::vector<std::string> names;
  std::error_code error;
  for (const auto& entry :
       std::filesystem::directory_iterator(path.has_parent_path() ? path.parent_path() : ".", error)) {
    names.push_back(entry.path().filename().string());
  }
  if (error) throw InputError({path.string()}, "cannot look for the other ranks' files: " + error.message());
  std::ranges::sort(names);
  for (const std::string& name : names) {
    const std::optional<RankName> other = split_name(name);
    if (!other || !other->is_sibling_of(*own)) continue;
    const std::string sibling = (path.parent_path() / name).string();
    files.try_emplace(other->rank, RankFile{sibling, [=] { return read_bytes(sibling, {}); }});
  }
  return files;
}

RankFiles inside(const std::string& path, std::string_view archive) {
  RankFiles files;
  std::optional<RankName> first;
  for (TarMember& member : read_tar(path, archive)) {
    const std::optional<RankName> name = split_name(member.name);
    // macOS adds a "._" file beside each real one.
    if (!name || !member.name.ends_with(".et") || member.name.find("._") != std::string::npos) continue;
    if (!first) first = name;
    if (!name->is_sibling_of(*first)) {
      throw InputError({path}, "the archive holds several traces: unpack it, and give a file of one");
    }
    files[name->rank] = {fmt::format("{}({})", path, printable(member.name)),
                         [content = std::move(member.content)] { return content; }};
  }
  if (files.empty())
    throw InputError({path}, "this tar archive holds no Chakra file, NAME.RANK.et: unpack it");
  return files;
}

}  // namespace

std::vector<std::string> files_numbered_like(const std::string& path) {
  std::vector<std::string> paths;
  for (auto& [rank, file] : beside(path, {})) paths.push_back(std::move(file.path));
  return paths;
}

std::vector<RankFile> find_rank_files(const std::string& path, std::string_view bytes) {
  RankFiles found = looks_like_tar(bytes) ? inside(path, bytes) : beside(path, bytes);
  const std::uint64_t highest = found.rbegin()->first;
  std::vector<RankFile> files;
  for (auto& [rank, file] : found) {
    if (rank != files.size()) {
      throw InputError({path},
                       fmt::format("rank files are missing: there is one for rank {}, but none for {} "
                                   "below it, the first being rank {}",
                                   highest, counted(highest + 1 - found.size(), "rank"), files.size()));
    }
    files.push_back(std::move(file));
  }
  return files;
}

}  // namespace weft::formats
