// The output of ibnetdiscover: its topology file, or its list of ports (-p).
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "app/formats/format.h"
#include "app/formats/sites/subnet.h"
#include "app/formats/text/line_reader.h"
#include "core/text/number_text.h"
#include "core/text/quantity_text.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

using NodeKind = Subnet::Kind;

// What a lane carries, without its line code.
constexpr auto kLaneRates = std::to_array<std::pair<std::string_view, std::int64_t>>({{"sdr", 2'000},
                                                                                      {"ddr", 4'000},
                                                                                      {"qdr", 8'000},
                                                                                      {"fdr10", 10'000},
                                                                                      {"fdr", 13'636},
                                                                                      {"edr", 25'000},
                                                                                      {"hdr", 50'000},
                                                                                      {"ndr", 100'000},
                                                                                      {"xdr", 200'000}});

std::string_view take_word(std::string_view& text) {
  std::size_t end = 0;
  while (end < text.size() && text[end] != ' ' && text[end] != '\t' &&
         !text.substr(end).starts_with("\u00a0"))
    ++end;
  const std::string_view word = text.substr(0, end);
  text = trim(text.substr(word.size()));
  return word;
}

// What lies between the next two marks. `text` goes on after the second.
std::optional<std::string_view> take_between(std::string_view& text, char open, char close) {
  const std::size_t first = text.find(open);
  const std::size_t last = first == std::string_view::npos ? first : text.find(close, first + 1);
  if (last == std::string_view::npos) return std::nullopt;
  const std::string_view inside = text.substr(first + 1, last - first - 1);
  text.remove_prefix(last + 1);
  return inside;
}

// With single spaces between its words.
std::string tidied(std::string_view description) {
  std::string text;
  for (description = trim(description); !description.empty();)
    text.append(text.empty() ? "" : " ").append(take_word(description));
  return printable(text);
}

// A description may itself hold quotes, so it ends at the line's last.
std::string take_description(std::string_view& text) {
  const std::size_t first = text.find('"');
  const std::size_t last = text.rfind('"');
  if (first == last) return "";
  const std::string_view inside = text.substr(first + 1, last - first - 1);
  text.remove_prefix(last + 1);
  return tidied(inside);
}

NodeKind kind_named(std::string_view word) {
  const std::string name = lower_case(word);
  if (name == "switch" || name == "sw") return NodeKind::kSwitch;
  if (name == "ca" || name == "hca") return NodeKind::kAdapter;
  return name == "rt" ? NodeKind::kRouter : NodeKind::kUnknown;
}

enum class IbLine : std::uint8_t { kOther, kNode, kPort, kListedPort };

IbLine classify(std::string_view line) {
  if (line.starts_with('[')) return starts_with_digit(line.substr(1)) ? IbLine::kPort : IbLine::kOther;
  if (kind_named(take_word(line)) == NodeKind::kUnknown || !is_digits(take_word(line))) return IbLine::kOther;
  if (line.starts_with('"')) return IbLine::kNode;
  return is_digits(take_word(line)) && lower_case(line.substr(0, 2)) == "0x" ? IbLine::kListedPort
                                                                             : IbLine::kOther;
}

class SubnetReader {
 public:
  SubnetReader(const TextFile& file, Warnings& warnings) : file_(file), warn_once_(warnings) {}

  Subnet read() && {
    for (std::string_view unread = file_.text; !unread.empty();) {
      ++line_;
      const std::string_view line = trim(take_line(unread));
      const IbLine kind = classify(line);
      if (kind == IbLine::kNode) read_node(line);
      if (kind == IbLine::kPort) read_port(line);
      if (kind == IbLine::kListedPort) read_listed_port(line);
      if (lower_case(line.substr(0, 6)) == "ibwarn")
        warn_once_("ibwarn", where(),
                   "ibnetdiscover itself warned here, so it may have missed a part of the fabric");
      if (subnet_.nodes.size() > kMaxSiteNodes * 2)
        fail(fmt::format("there are more than {} nodes", grouped(kMaxSiteNodes * 2)));
    }
    for (auto& [id, node] : subnet_.nodes) complete(id, node);
    return std::move(subnet_);
  }

 private:
  Location where() const { return {file_.path, line_}; }
  [[noreturn]] void fail(const std::string& cause) const { throw InputError(where(), cause); }

  std::uint32_t port_number(std::optional<std::string_view> text) const {
    if (const auto number = to_number<std::uint8_t>(text.value_or(""))) return *number;
    fail("expected a port's number from 0 to 255: is the line cut short?");
  }

  std::string take_id(std::string_view& line) const {
    const std::optional<std::string_view> id = take_between(line, '"', '"');
    if (!id || id->empty()) fail("expected a node's id in quotes: is the line cut short?");
    return printable(*id);
  }

  // "4xNDR".
  std::optional<Rate> rate_in(std::string_view text) {
    while (!text.empty()) {
      const std::string word = lower_case(take_word(text));
      std::string_view speed = word;
      const auto lanes = take_number<std::uint8_t>(speed);
      if (!lanes || !speed.starts_with('x')) continue;
      const auto* lane =
          std::ranges::find(kLaneRates, speed.substr(1), &std::pair<std::string_view, std::int64_t>::first);
      if (lane != kLaneRates.end() && *lanes > 0) return Rate::mbps(lane->second * *lanes);
      if (speed != "x???")
        fail(fmt::format("expected a width and a speed from SDR to XDR, such as 4xNDR, found {}",
                         in_quotes(word)));
    }
    return std::nullopt;
  }

  // Switch 65 "S-2c5eab0300b87b40" # "leaf1" enhanced port 0 lid 73 lmc 0
  void read_node(std::string_view line) {
    const NodeKind kind = kind_named(take_word(line));
    current_ = take_id(line);
    Subnet::Node& node = subnet_.nodes[current_];
    node.kind = kind;
    node.has_record = true;
    if (node.description.empty()) node.description = take_description(line);
  }

  // [1] "H-e09d7303007a4bd8"[1](e09d7303007a4bd8) # "node1 mlx5_0" lid 647 4xNDR
  void read_port(std::string_view line) {
    if (current_.empty())
      fail("this port comes before any Switch or Ca line: is the start of the file missing?");
    const std::uint32_t port = port_number(take_between(line, '[', ']'));
    const std::string peer = take_id(line);
    const std::uint32_t peer_port = port_number(take_between(line, '[', ']'));
    // A map of node names applies here, and not on an adapter's own line.
    if (std::string description = take_description(line); !description.empty())
      subnet_.nodes[peer].description = std::move(description);
    add_cable(current_, port, {peer, peer_port, rate_in(line), line_});
  }

  // CA 182 1 0x001175000077d284 4x QDR - SW 18 18 0x00066a00ec002dd9 ( 'node179 HCA-1' - 'leaf1' )
  void read_listed_port(std::string_view line) {
    const auto [id, port] = take_listed_end(line);
    subnet_.nodes[id].has_record = true;
    const std::string_view width = take_word(line);
    const std::string_view speed = take_word(line);
    if (line.starts_with('\'')) return;  // it has no cable
    if (take_word(line) != "-") fail("expected the other end of the cable: is the line cut short?");
    const auto [peer, peer_port] = take_listed_end(line);
    const std::string both = tidied(line);
    line = both;
    constexpr std::string_view kBetween = "' - '";
    const std::size_t first = line.find('\'');
    const std::size_t middle = line.find(kBetween);
    const std::size_t last = line.rfind('\'');
    if (middle == std::string_view::npos || middle == first || last < middle + kBetween.size())
      fail("expected the descriptions of both ends: is the line cut short?");
    subnet_.nodes[id].description = tidied(line.substr(first + 1, middle - first - 1));
    subnet_.nodes[peer].description = tidied(line.substr(0, last).substr(middle + kBetween.size()));
    add_cable(id, port, {peer, peer_port, rate_in(fmt::format("{}{}", width, speed)), line_});
  }

  std::pair<std::string, std::uint32_t> take_listed_end(std::string_view& line) {
    const NodeKind kind = kind_named(take_word(line));
    take_word(line);  // its LID
    const std::uint32_t port = port_number(take_word(line));
    const std::string guid = printable(lower_case(take_word(line)));
    if (kind == NodeKind::kUnknown || !guid.starts_with("0x"))
      fail("expected a type, a LID, a port and a GUID");
    const std::string id = fmt::format("{}-{}", kind == NodeKind::kSwitch ? 'S' : 'H', guid.substr(2));
    subnet_.nodes[id].kind = kind;
    return {id, port};
  }

  // The file lists every cable from both its ends.
  void add_cable(const std::string& id, std::uint32_t port, const Subnet::Peer& peer) {
    plug(id, port, peer);
    plug(peer.id, peer.port, {id, port, peer.rate, line_});
  }

  void plug(const std::string& id, std::uint32_t port, const Subnet::Peer& peer) {
    Subnet::Peer& known = subnet_.nodes[id].ports.try_emplace(port, peer).first->second;
    if (known.id != peer.id || known.port != peer.port) {
      fail(
          fmt::format("port {} of {} leads to port {} of {} here, but to port {} of {} in line {}. Are parts "
                      "of different scans pasted together?",
                      port, id, peer.port, peer.id, known.port, known.id, known.line));
    }
    if (known.rate && peer.rate && known.rate != peer.rate) {
      warn_once_("rate", where(),
                 fmt::format("this cable has {}, but {} in line {}; such cables get the lower rate",
                             to_text(*peer.rate), to_text(*known.rate), known.line));
    }
    if (peer.rate) known.rate = std::min(known.rate.value_or(*peer.rate), *peer.rate);
  }

  void complete(const std::string& id, Subnet::Node& node) {
    for (const auto& [port, peer] : node.ports) {
      if (!peer.rate)
        warn_once_("no rate", {file_.path, peer.line},
                   "this cable has no speed; such cables get cluster.nic_rate");
    }
    if (node.has_record || node.ports.empty()) return;
    const Location named_at{file_.path, node.ports.begin()->second.line};
    const std::string prefix = lower_case(id.substr(0, 2));
    if (prefix == "h-") node.kind = NodeKind::kAdapter;
    if (prefix == "s-") node.kind = NodeKind::kSwitch;
    if (node.kind == NodeKind::kAdapter || prefix == "r-") return;
    if (node.kind == NodeKind::kUnknown)
      throw InputError(named_at, fmt::format("no Switch or Ca line defines {}", in_quotes(id)));
    warn_once_("record", named_at,
               fmt::format("the switch {} has no lines of its own, so some of its cables may be missing: is "
                           "the file cut short?",
                           id));
  }

  const TextFile& file_;
  WarnOnce warn_once_;
  std::size_t line_ = 0;
  std::string current_;  // the id of the node whose ports follow
  Subnet subnet_;
};

// Its progress (-s) may come first, with a line for each port.
bool looks_like_ibnetdiscover(const TextFile& file) {
  constexpr int kMostOtherLines = 200;
  int others = 0;
  bool has_node = false;
  int listed_ports = 0;
  for (std::string_view unread = file.text; !unread.empty() && others < kMostOtherLines;) {
    const std::string_view line = trim(take_line(unread));
    const IbLine kind = classify(line);
    has_node = has_node || kind == IbLine::kNode;
    if ((has_node && kind == IbLine::kPort) || (kind == IbLine::kListedPort && ++listed_ports == 2))
      return true;
    if (!line.empty() && !line.starts_with('#') && !line.starts_with("DR path") &&
        !line.starts_with("ibwarn") && line.find("query_smp") == std::string_view::npos)
      ++others;
  }
  return false;
}

Input::Content read_ibnetdiscover(const TextFile& file, Warnings& warnings) {
  return site_of(SubnetReader(file, warnings).read(), file.path, warnings);
}

}  // namespace

const Format kIbNetDiscover{"the output of ibnetdiscover", looks_like_ibnetdiscover, read_ibnetdiscover};

}  // namespace weft::formats
