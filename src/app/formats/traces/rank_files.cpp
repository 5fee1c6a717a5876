#include "app/formats/traces/rank_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>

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

std::string_view tar_field(std::string_view header, std::size_t offset, std::size_t length) {
  const std::string_view field = header.substr(offset, length);
  return field.substr(0, field.find('\0'));
}

RankFiles inside(const std::string& path, std::string_view archive) {
  constexpr std::size_t kBlock = 512;
  constexpr std::size_t kLongestName = 100;
  RankFiles files;
  std::optional<RankName> first;
  while (archive.size() >= kBlock && archive.front() != '\0') {
    const std::string_view header = archive.substr(0, kBlock);
    std::string_view octal = trim(tar_field(header, 124, 12));
    const std::size_t size = take_number<std::size_t, 8>(octal).value_or(archive.size());
    if (size > archive.size() - kBlock) throw InputError({path}, "the tar archive is cut short or damaged");
    const std::string_view content = archive.substr(kBlock, size);
    archive.remove_prefix(std::min(archive.size(), kBlock + (size + kBlock - 1) / kBlock * kBlock));
    const std::string_view member = tar_field(header, 0, kLongestName);
    const std::optional<RankName> name = split_name(member);
    const bool is_file = tar_field(header, 156, 1).find_first_not_of('0') == std::string_view::npos;
    if (is_file && member.size() == kLongestName)
      throw InputError({path}, "this tar archive has names of 100 bytes or more: unpack it");
    // macOS adds a "._" file beside each real one.
    if (!is_file || !name || !member.ends_with(".et") || member.find("._") != std::string_view::npos)
      continue;
    if (!first) first = name;
    if (!name->is_sibling_of(*first)) {
      throw InputError({path}, "the archive holds several traces: unpack it, and give a file of one");
    }
    files[name->rank] = {fmt::format("{}({})", path, printable(member)),
                         [=] { return std::string(content); }};
  }
  // Without its closing block of zeros, the highest ranks may be missing.
  if (archive.size() < kBlock) throw InputError({path}, "the tar archive is cut short or damaged");
  if (files.empty())
    throw InputError({path}, "this tar archive holds no Chakra file, NAME.RANK.et: unpack it");
  return files;
}

}  // namespace

bool looks_like_tar(std::string_view bytes) {
  return bytes.size() >= 512 && bytes.substr(257, 5) == "ustar" && bytes[511] == '\0';
}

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
