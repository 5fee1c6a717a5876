#include "app/formats/sites/subnet.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/text/number_text.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

constexpr std::size_t kMostNicsInServer = 64;

bool mentions(std::string_view description, std::string_view words) {
  return lower_case(description).find(words) != std::string::npos;
}

// NVIDIA's switches call themselves "MF0;NAME:MODEL/U1", and the chips of a director "MF0;NAME:MODEL/L01/U1".
std::string short_name_of_switch(std::string_view description) {
  const std::size_t colon = description.find(':');
  if (!equal_ignoring_case(description.substr(0, 4), "MF0;") || colon == std::string_view::npos)
    return std::string(description);
  const std::string_view chip =
      description.substr(std::min(description.find('/', colon), description.size()));
  return fmt::format("{}{}", description.substr(4, colon - 4), equal_ignoring_case(chip, "/U1") ? "" : chip);
}

// A host writes "NAME DEVICE" into its adapters as it starts. Until then they bear their maker's text.
std::string host_in(std::string_view description) {
  constexpr auto kNoHosts =
      std::to_array<std::string_view>({"localhost", "qlogic", "intel", "mellanox", "nvidia", "voltaire"});
  std::string_view host = description.substr(0, description.find(' '));
  if (!starts_with_digit(host)) host = host.substr(0, host.find('.'));
  const bool is_name =
      lower_case(host).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string::npos;
  const bool is_makers = mentions(description, "mellanox technologies") || mentions(description, "connectx");
  return is_name && !is_makers && std::ranges::count(kNoHosts, lower_case(host)) == 0 ? std::string(host)
                                                                                      : "";
}

class SiteFinder {
 public:
  SiteFinder(const Subnet& subnet, const std::string& path, Warnings& warnings)
      : subnet_(subnet), warnings_(warnings) {
    site_.path = path;
  }

  Site find() && {
    add_switches();
    for (const auto& [id, node] : subnet_.nodes) {
      if (node.kind == Subnet::Kind::kSwitch) add_cables_of(id, node);
      // A switch's own engine for SHARP looks like an adapter.
      if (node.kind == Subnet::Kind::kAdapter && !mentions(node.description, "aggregation node"))
        add_adapter(id, node);
    }
    choose_servers();
    if (site_.servers.empty()) throw InputError({site_.path}, "no host is cabled to a switch");
    std::ranges::sort(site_.servers, in_natural_order, &Site::Server::name);
    put_in_missing_nics();
    return std::move(site_);
  }

 private:
  struct Adapter {
    std::string id;
    Site::Nic nic;
    std::set<std::uint32_t> port_numbers;
  };

  void warn_of(const std::vector<std::string>& names, std::string_view noun, std::string_view what) {
    if (!names.empty())
      warn(warnings_, {site_.path},
           fmt::format("{}: {}, such as {}", what, counted(names.size(), noun), names.front()));
  }

  // One that shares its name with another is known by its GUID.
  void add_switches() {
    std::map<std::string, int> uses;
    for (const auto& [id, node] : subnet_.nodes) {
      ++uses[lower_case(node.kind == Subnet::Kind::kSwitch ? short_name_of_switch(node.description)
                                                           : host_in(node.description))];
    }
    std::vector<std::pair<std::string, std::string>> names_and_ids;
    for (const auto& [id, node] : subnet_.nodes) {
      if (node.kind != Subnet::Kind::kSwitch) continue;
      const std::string name = short_name_of_switch(node.description);
      names_and_ids.emplace_back(!name.empty() && uses[lower_case(name)] == 1 ? name : id, id);
    }
    std::ranges::sort(names_and_ids, in_natural_order, &std::pair<std::string, std::string>::first);
    for (const auto& [name, id] : names_and_ids) {
      switches_[id] = Site::SwitchId{static_cast<std::uint32_t>(site_.switches.size())};
      site_.switches.push_back({name, {id, name == id ? id : subnet_.nodes.at(id).description}});
    }
  }

  void add_cables_of(const std::string& id, const Subnet::Node& node) {
    for (const auto& [port, peer] : node.ports) {
      const auto other = switches_.find(peer.id);
      if (other != switches_.end() && id < peer.id)
        site_.cables.push_back({switches_.at(id), other->second, peer.rate});
    }
  }

  void add_adapter(const std::string& id, const Subnet::Node& node) {
    const std::size_t blank = std::min(node.description.find(' '), node.description.size());
    Adapter adapter{id, {.name = std::string(trim(std::string_view(node.description).substr(blank)))}};
    for (const auto& [port, peer] : node.ports) {
      const auto leaf = switches_.find(peer.id);
      if (leaf == switches_.end()) continue;
      adapter.nic.ports.push_back({leaf->second, peer.rate});
      adapter.port_numbers.insert(port);
    }
    if (!adapter.nic.ports.empty()) adapters_[host_in(node.description)].push_back(std::move(adapter));
  }

  // Empty if two adapters claim the same port of one device, as on hosts that were cloned with their name.
  // With -p each port of a device is listed as an adapter.
  static std::vector<Site::Nic> nics_of(std::vector<Adapter> adapters) {
    std::ranges::stable_sort(adapters, in_natural_order,
                             [](const Adapter& each) -> const std::string& { return each.nic.name; });
    std::vector<Site::Nic> nics;
    std::set<std::pair<std::string, std::uint32_t>> claimed;
    for (Adapter& adapter : adapters) {
      if (adapter.nic.name.empty()) adapter.nic.name = fmt::format("nic{}", nics.size());
      for (const std::uint32_t port : adapter.port_numbers) {
        if (!claimed.emplace(adapter.nic.name, port).second) return {};
      }
      if (nics.empty() || nics.back().name != adapter.nic.name) nics.push_back({adapter.nic.name});
      std::ranges::copy(adapter.nic.ports, std::back_inserter(nics.back().ports));
    }
    return nics.size() <= kMostNicsInServer ? nics : std::vector<Site::Nic>();
  }

  // The NICs of a host's highest rate. Slower ones, as for storage, do not say what kind of host it is.
  static std::size_t fastest_of(const std::vector<Site::Nic>& nics) {
    if (nics.empty()) return 0;
    return static_cast<std::size_t>(
        std::ranges::count(nics, rate_of(std::ranges::max(nics, {}, rate_of)), rate_of));
  }

  // The servers are the kind of host that weighs most. A host weighs the square of its NICs, so that a few
  // GPU servers outweigh many hosts of one NIC.
  void choose_servers() {
    std::vector<Site::Server> hosts;
    std::vector<Site::Server> unnamed;
    std::map<std::size_t, std::size_t> weights;
    for (const auto& [host, adapters] : adapters_) {
      const std::vector<Site::Nic> nics = host.empty() ? std::vector<Site::Nic>() : nics_of(adapters);
      weights[fastest_of(nics)] += fastest_of(nics) * fastest_of(nics);
      if (!nics.empty()) hosts.push_back({host, nics});
      for (std::size_t index = 0; nics.empty() && index < adapters.size(); ++index)
        unnamed.push_back({adapters[index].id, {{"nic0", adapters[index].nic.ports}}, false});
    }
    if (!hosts.empty())
      nics_ =
          std::ranges::max_element(weights, {}, &std::pair<const std::size_t, std::size_t>::second)->first;
    std::vector<std::string> too_few;
    std::vector<std::string> too_many;
    for (Site::Server& host : hosts) {
      if (host.nics.size() > nics_) too_many.push_back(host.name);
      keep_fastest(host.nics, nics_);
      host.nics.size() * 2 < nics_ ? too_few.push_back(host.name) : site_.servers.push_back(std::move(host));
    }
    std::vector<std::string> ids;
    for (Site::Server& each : unnamed) {
      ids.push_back(each.name);
      if (nics_ == 1) site_.servers.push_back(std::move(each));
    }
    warn_of(too_few, "host", fmt::format("left out, with fewer than half of a server's {} NICs", nics_));
    warn_of(too_many, "host",
            fmt::format("cut to the fastest {}, which a server has", counted(nics_, "NIC")));
    warn_of(ids, "adapter",
            nics_ == 1 ? "named by their GUIDs, as their descriptions name no host"
                       : "left out, as their descriptions name no host");
  }

  // An adapter without a cable is not in the file. A server's other NICs take the positions that they have in
  // a whole server on the same leaves, so that they stay on their rails.
  void put_in_missing_nics() {
    std::map<Site::SwitchId, const Site::Server*> whole_server_on;
    for (const Site::Server& server : site_.servers) {
      for (std::size_t index = 0; server.nics.size() == nics_ && index < nics_; ++index)
        whole_server_on.emplace(server.nics[index].ports.front().leaf, &server);
    }
    std::vector<std::string> lacking;
    for (Site::Server& server : site_.servers) {
      if (server.nics.size() == nics_) continue;
      lacking.push_back(server.name);
      const auto whole = whole_server_on.find(server.nics.front().ports.front().leaf);
      std::vector<Site::Nic> nics =
          whole != whole_server_on.end() ? whole->second->nics : std::vector(nics_, server.nics.front());
      for (Site::Nic& nic : nics) nic = {nic.name, {nic.ports.front()}, true};
      for (Site::Nic& nic : server.nics) {
        *std::ranges::max_element(nics, {}, [&](const Site::Nic& place) {
          return std::tuple(place.is_missing, place.ports.front().leaf == nic.ports.front().leaf,
                            place.name == nic.name);
        }) = nic;
      }
      server.nics = std::move(nics);
    }
    warn_of(lacking, "server", "a NIC's cable is missing, so its GPU shares a neighbour's");
  }

  const Subnet& subnet_;
  Warnings& warnings_;
  Site site_;
  std::map<std::string, Site::SwitchId> switches_;        // by id
  std::map<std::string, std::vector<Adapter>> adapters_;  // by host, or under "" if they name none
  std::size_t nics_ = 1;                                  // in a server
};

}  // namespace

Site site_of(const Subnet& subnet, const std::string& path, Warnings& warnings) {
  return SiteFinder(subnet, path, warnings).find();
}

}  // namespace weft::formats
