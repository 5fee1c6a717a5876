#include "device/net/path_table.h"

#include <fmt/core.h>

#include <iterator>
#include <sstream>

#include "core/error.h"
#include "core/text/encoding.h"
#include "core/text/quantity_text.h"
#include "core/text/text.h"

namespace weft::net {
namespace {

wire::IpAddress parse_segment(const std::string& text) {
  const Address address = Address::parse(text);
  if (address.version == wire::IpVersion::kV6) return address.bytes;
  throw InputError(fmt::format("an SRv6 path is an IPv6 address, which {} is not", in_quotes(text)));
}

}  // namespace

PathTable::PathTable(std::istream& text, const std::string& file_name, std::uint32_t planes) {
  Location where{file_name};
  std::istringstream lines(decode_text(file_name, {std::istreambuf_iterator<char>(text), {}}));
  for (std::string line; std::getline(lines, line);) {
    ++where.line;
    try {
      add(line.substr(0, line.find('#')), planes);
    } catch (const InputError& error) {
      throw InputError(where, error.what());
    }
  }
  if (peers_.empty()) throw InputError({file_name}, "there is no path in it");
  for (const auto& [peer, paths] : peers_) {
    for (std::uint32_t plane = 1; plane < planes; ++plane) {
      if (paths[plane].size() == paths[0].size()) continue;
      throw InputError(
          {file_name},
          fmt::format("{} has {} in plane 0 and {} in plane {}; all planes need equally many", peer.text(),
                      counted(paths[0].size(), "path"), paths[plane].size(), plane));
    }
  }
}

void PathTable::add(const std::string& line, std::uint32_t planes) {
  std::istringstream stream(line);
  const std::vector<std::string> words(std::istream_iterator<std::string>(stream), {});
  if (words.empty()) return;
  if (words.size() < 3 || words.size() > 4) throw InputError("expected PEER PLANE DESTINATION [SEGMENT]");
  std::vector<Path>& paths = peers_[Address::parse(words[0])][parse_number(words[1], 0, planes - 1)];
  if (paths.size() == Ev::kMaxPaths) throw InputError("a peer can have at most 8,192 paths in a plane");
  Path& path = paths.emplace_back(Path{parse_segment(words[2])});
  if (words.size() == 4) {
    path.segment = parse_segment(words[3]);
    has_segments_ = true;
  }
}

std::uint32_t PathTable::paths_to(const Address& peer) const {
  const auto found = peers_.find(peer);
  return found == peers_.end() ? 0 : static_cast<std::uint32_t>(found->second[0].size());
}

const PathTable::Path& PathTable::path(const Address& peer, Ev ev) const {
  const std::vector<Path>& paths = peers_.at(peer)[ev.plane()];
  return paths[ev.path() % paths.size()];
}

}  // namespace weft::net
