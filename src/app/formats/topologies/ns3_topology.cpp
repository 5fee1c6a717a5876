// The link lists of the ns-3 RDMA simulators: the classic header of DCQCN and HPCC, PowerTCP's and SimAI's.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "app/formats/format.h"
#include "app/formats/text/input_limits.h"
#include "app/formats/text/line_reader.h"
#include "app/formats/topologies/scale_up_links.h"
#include "app/formats/topologies/switchless.h"
#include "core/ev.h"
#include "core/text/number_text.h"
#include "core/text/quantity_text.h"
#include "core/text/text.h"
#include "network/topology/link_list.h"
#include "network/topology/settings.h"

namespace weft::formats {
namespace {

using topology::LinkList;

constexpr std::uint32_t kMaxNodes = 1U << 17;
constexpr std::uint32_t kMaxLinks = 1U << 21;

constexpr std::size_t kClassicFields = 3;
constexpr std::size_t kPowerTcpFields = 4;
constexpr std::size_t kSimAiFields = 6;

enum class Kind : std::uint8_t { kGpu, kSwitch, kNvSwitch };

bool has_no_unit(std::string_view field) { return field.find_last_of("0123456789.") == field.size() - 1; }

// In ns-3 a bare rate is in bits a second, and a bare time in seconds.
Rate ns3_rate(std::string_view field) {
  const Rate rate = parse_rate(has_no_unit(field) ? fmt::format("{}bps", field) : std::string(field));
  if (rate >= kMinRate && rate <= kMaxRate) return rate;
  throw InputError(fmt::format("expected {} to {}, with the unit joined to the number, found {}",
                               to_text(kMinRate), to_text(kMaxRate), to_text(rate)));
}

Time ns3_delay(std::string_view field) {
  const Time delay = lower_case(field).ends_with("fs")
                         ? parse_time(fmt::format("{}ps", field.substr(0, field.size() - 2))) / 1000
                     : has_no_unit(field) ? parse_time(fmt::format("{}s", field))
                                          : parse_time(field);
  if (delay <= kMaxDelay) return delay;
  throw InputError(fmt::format("expected at most {}, with the unit joined to the number, found {}",
                               to_text(kMaxDelay), to_text(delay)));
}

class TopologyReader {
 public:
  TopologyReader(const TextFile& file, Warnings& warnings)
      : lines_(file), warnings_(warnings), file_size_(file.text.size()) {}

  LinkList read() {
    read_header();
    read_ids(nv_switches_, Kind::kNvSwitch, "NVSwitch");
    read_ids(switches_, Kind::kSwitch, "switch");
    number_nodes();
    for (std::uint32_t link = 0; link < links_; ++link) read_link(link);
    if (has_more()) {
      warn(warnings_, lines_.where(),
           fmt::format("the header declares {}, so the rest of the file is ignored, as in ns-3",
                       counted(links_, "link")));
    }
    if (!every_host_has_a_nic()) cable_hosts_without_switch();
    check_nics();
    list_.scale_up = scale_up_network(scale_up_links_, list_.gpus(), header_, warnings_);
    if (list_.scale_up && !list_.gpus_per_server) list_.gpus_per_server = list_.scale_up->gpus;
    return std::move(list_);
  }

 private:
  std::uint32_t take_count(std::string_view name, std::uint32_t min, std::uint32_t max) {
    return static_cast<std::uint32_t>(lines_.take_whole(name, min, max));
  }

  void read_header() {
    lines_.next_line();
    header_ = lines_.where();
    const std::size_t fields = lines_.count_fields();
    const std::uint32_t nodes = take_count("the number of nodes", 2, kMaxNodes);
    if (fields == kSimAiFields) {
      list_.gpus_per_server = take_count("the number of GPUs in a server", 1, 1024);
      nv_switches_ = take_count("the number of NVSwitches", 0, nodes - 1);
    }
    switches_ = take_count("the number of switches", 0, nodes - 1 - nv_switches_);
    if (fields == kPowerTcpFields) take_count("the number of ToRs", 0, switches_);
    links_ = take_count("the number of links", 1, kMaxLinks);
    lines_.take();  // SimAI's type of GPU
    if (std::uint64_t{nodes - nv_switches_ - switches_} * switches_ > topology::kMaxListedRoutes) {
      lines_.fail(fmt::format("the number of GPUs times that of switches may be at most {}",
                              grouped(topology::kMaxListedRoutes)));
    }
    // Each node is named at least once, so memory follows the file's size and not what it declares.
    if (nodes > file_size_) {
      lines_.fail(
          fmt::format("the header declares {}, but the file is too short for them", counted(nodes, "node")));
    }
    kinds_.resize(nodes, Kind::kGpu);
  }

  // After the header, line breaks mean nothing.
  bool has_more() { return !lines_.rest().empty() || lines_.next_line(); }

  std::string_view take_field() {
    if (!has_more()) lines_.fail(fmt::format("the file ends in or before {}", reading_));
    return lines_.take();
  }

  std::uint32_t take_node() {
    const std::string_view field = take_field();
    return static_cast<std::uint32_t>(lines_.whole(field, reading_ + ", node", 0, kinds_.size() - 1));
  }

  template <class Parse>
  auto take_value(std::string_view name, const Parse& parse) {
    const std::string_view field = take_field();
    return lines_.located([&] { return parse(field); }, fmt::format("{}, {}: ", reading_, name));
  }

  void read_ids(std::uint32_t count, Kind kind, std::string_view noun) {
    for (std::uint32_t index = 0; index < count; ++index) {
      reading_ = fmt::format("{} {} of {}", noun, index + 1, count);
      const std::uint32_t number = take_node();
      if (kinds_[number] != Kind::kGpu)
        lines_.fail(fmt::format("node {} is listed as a switch twice", number));
      kinds_[number] = kind;
    }
  }

  // The NVSwitches come last, as they are no part of the list.
  void number_nodes() {
    ids_.resize(kinds_.size());
    ports_.resize(kinds_.size());
    std::uint32_t next = 0;
    for (const Kind kind : {Kind::kGpu, Kind::kSwitch, Kind::kNvSwitch}) {
      for (std::uint32_t number = 0; number < kinds_.size(); ++number) {
        if (kinds_[number] != kind) continue;
        ids_[number] = NodeId{next++};
        if (kind == Kind::kGpu) list_.gpu_numbers.push_back(number);
        if (kind == Kind::kSwitch) list_.switch_numbers.push_back(number);
      }
    }
  }

  void read_link(std::uint32_t index) {
    reading_ = fmt::format("link {} of {}", index + 1, links_);
    const std::uint32_t a = take_node();
    const std::uint32_t b = take_node();
    const LinkList::Link link{ids_[a], ids_[b], take_value("rate", ns3_rate), take_value("delay", ns3_delay),
                              take_value("error rate", parse_fraction)};
    if (a == b) lines_.fail(fmt::format("the link goes from node {} to itself", a));
    const bool has_switch = kinds_[a] == Kind::kSwitch || kinds_[b] == Kind::kSwitch;
    if (is_way_back(link, has_switch ? list_.links : scale_up_links_)) return;
    if (!has_switch) return scale_up_links_.push_back(link);
    for (const std::uint32_t node : {a, b}) {
      if (kinds_[node] == Kind::kNvSwitch) {
        lines_.fail(fmt::format("node {} is an NVSwitch, which cannot be cabled to a network switch", node));
      }
      const std::uint32_t most = kinds_[node] == Kind::kGpu ? kMaxPlanes : topology::kMaxSwitchPorts;
      if (++ports_[node] <= most) continue;
      lines_.fail(fmt::format("node {} is a {}, which may have at most {} ports", node,
                              kinds_[node] == Kind::kGpu ? "host" : "switch", most));
    }
    list_.links.push_back(link);
  }

  // Some generators list each link once in each direction, and ns-3 then uses only the later of the two.
  bool is_way_back(const LinkList::Link& link, std::vector<LinkList::Link>& earlier) {
    const auto there = unpaired_.find({link.b, link.a});
    if (there == unpaired_.end()) {
      unpaired_.emplace(std::pair(link.a, link.b), earlier.size());
      return false;
    }
    const LinkList::Link other = std::exchange(earlier[unpaired_.extract(there).mapped()], link);
    if (other.rate != link.rate || other.delay != link.delay || other.loss != link.loss) {
      warn_once_(
          "way back", lines_.where(),
          "this link is listed in the other direction with other figures; the later ones hold, as in ns-3");
    }
    return true;
  }

  bool every_host_has_a_nic() const {
    return std::ranges::all_of(list_.gpu_numbers, [&](std::uint32_t number) { return ports_[number] > 0; });
  }

  void cable_hosts_without_switch() {
    const bool is_one_server = list_.gpus_per_server >= list_.gpus() && list_.links.empty();
    if (!is_one_server)
      return let_hosts_forward(list_, scale_up_links_, static_cast<std::uint32_t>(kinds_.size()), header_);
    Warnings repeated_later;
    if (const auto network = scale_up_network(scale_up_links_, list_.gpus(), header_, repeated_later);
        network && network->gpus == list_.gpus())
      stand_in_for_nvswitches(list_, *network, static_cast<std::uint32_t>(kinds_.size()));
  }

  void check_nics() const {
    std::vector<bool> has_link(list_.gpus());
    for (const LinkList::Link& link : list_.links) {
      if (const std::uint32_t node = index_of(std::min(link.a, link.b)); node < has_link.size())
        has_link[node] = true;
    }
    for (const std::uint32_t number : list_.gpu_numbers) {
      if (has_link[index_of(ids_[number])]) continue;
      throw InputError(
          header_,
          fmt::format("node {} has no link to a network switch or a host among the {}: every node that "
                      "is not listed as a switch is a GPU, and needs one for its NIC",
                      number, counted(links_, "link")));
    }
  }

  LineReader lines_;
  Warnings& warnings_;
  std::size_t file_size_;
  Location header_;
  std::string reading_;  // "link 3 of 40"
  std::uint32_t nv_switches_ = 0;
  std::uint32_t switches_ = 0;
  std::uint32_t links_ = 0;
  // By the file's numbers.
  std::vector<Kind> kinds_;
  std::vector<NodeId> ids_;
  std::vector<std::uint32_t> ports_;
  std::vector<LinkList::Link> scale_up_links_;
  std::multimap<std::pair<NodeId, NodeId>, std::size_t> unpaired_;  // with their positions in their lists
  WarnOnce warn_once_{warnings_};
  LinkList list_;
};

bool looks_like_ns3_topology(const TextFile& file) {
  LineReader lines(file);
  lines.next_line();
  const std::size_t fields = lines.count_fields();
  if (fields != kClassicFields && fields != kPowerTcpFields && fields != kSimAiFields) return false;
  return is_digits(lines.take()) && is_digits(lines.take()) && is_digits(lines.take());
}

Input::Content read_ns3_topology(const TextFile& file, Warnings& warnings) {
  return TopologyReader(file, warnings).read();
}

}  // namespace

const Format kNs3Topology{"an ns-3 topology", looks_like_ns3_topology, read_ns3_topology};

}  // namespace weft::formats
