// Reads the generated configuration back and forwards by it, knowing only the cables.
#include <arpa/inet.h>
#include <gtest/gtest.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "app/report/routes/switch_config.h"
#include "network/wire/fabric_addresses.h"

namespace weft::report {
namespace {

using topology::Clos;
using Words = std::vector<std::string>;

struct Exit {
  PortIndex port = 0;
  std::string next_hop;
};

// Prefixes and addresses stay text.
struct ParsedSwitch {
  std::string own;
  std::map<std::string, Exit> routes;
  std::map<std::string, Exit> adjacencies;
  std::map<PortIndex, std::string> addresses;
  std::string blackhole;
};

std::vector<Words> lines_of(const std::string& text, char separator = ' ') {
  std::vector<Words> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    std::istringstream words(line.substr(std::min(line.find_first_not_of(' '), line.size())));
    lines.emplace_back();
    for (std::string word; std::getline(words, word, separator);) lines.back().push_back(word);
  }
  return lines;
}

// Empty if the line lacks the word.
std::string after(const Words& words, const std::string& word) {
  const auto found = std::ranges::find(words, word);
  return words.end() - found > 1 ? found[1] : "";
}

PortIndex port_named(const std::string& name) {
  return static_cast<PortIndex>(std::stoul(name.substr(name.find_first_of("0123456789"))));
}

ParsedSwitch parse_linux(const std::string& text) {
  ParsedSwitch parsed;
  for (const Words& line : lines_of(text)) {
    const std::string prefix = after(line, "replace");
    if (prefix.empty()) continue;
    if (prefix == "blackhole") {
      parsed.blackhole = line.back();
    } else if (line[0] == "address") {
      parsed.addresses[port_named(after(line, "dev"))] = prefix;
    } else if (after(line, "action") == "End") {
      parsed.own = prefix;
    } else if (after(line, "action") == "End.X") {
      parsed.adjacencies[prefix] = {port_named(after(line, "dev")), after(line, "nh6")};
    } else {
      parsed.routes[prefix] = {port_named(after(line, "dev")), after(line, "via")};
    }
  }
  return parsed;
}

ParsedSwitch parse_frr(const std::string& text) {
  ParsedSwitch parsed;
  PortIndex interface = 0;
  for (const Words& line : lines_of(text)) {
    if (line[0] == "interface") {
      interface = port_named(line[1]);
    } else if (after(line, "ipv6") == "address") {
      parsed.addresses[interface] = line[2];
    } else if (line.back() == "blackhole") {
      parsed.blackhole = line[2];
    } else if (after(line, "ipv6") == "route") {
      parsed.routes[line[2]] = {port_named(line[4]), line[3]};
    } else if (after(line, "behavior") == "uN") {
      parsed.own = line[1];
    } else if (after(line, "behavior") == "uA") {
      parsed.adjacencies[line[1]] = {port_named(after(line, "interface")), after(line, "nexthop")};
    }
  }
  return parsed;
}

ParsedSwitch parse_sonic(const std::string& text) {
  const nlohmann::json json = nlohmann::json::parse(text);
  const auto tail = [](const std::string& key) { return key.substr(key.find('|') + 1); };
  ParsedSwitch parsed;
  for (const auto& [key, sid] : json.at("SRV6_MY_SIDS").items()) {
    if (sid.at("action") == "uN") {
      parsed.own = tail(key);
      EXPECT_EQ(json.at("SRV6_MY_LOCATORS").at("FABRIC").at("prefix").get<std::string>() + "/48", parsed.own);
    } else {
      parsed.adjacencies[tail(key)] = {port_named(sid.at("interface")), sid.at("adj")};
    }
  }
  for (const auto& [key, route] : json.at("STATIC_ROUTE").items()) {
    if (route.contains("blackhole")) {
      parsed.blackhole = tail(key);
    } else {
      parsed.routes[tail(key)] = {port_named(route.at("ifname")), route.at("nexthop")};
    }
  }
  for (const auto& [key, nothing] : json.at("INTERFACE").items()) {
    if (tail(key) != key) parsed.addresses[port_named(key)] = tail(key);
  }
  return parsed;
}

std::string prefix_of(Usid usid) {
  std::ostringstream text;
  text << "fd00:5eed:" << std::hex << index_of(usid) << "::/48";
  return text.str();
}

std::vector<NodeId> nodes_from(std::uint32_t first, const Clos& clos) {
  std::vector<NodeId> nodes;
  for (std::uint32_t node = first; node < clos.nodes(); ++node) nodes.push_back(NodeId{node});
  return nodes;
}

// A fabric of switches that were configured from our output, and of NICs configured from the address plan.
class ConfiguredFabric {
 public:
  ConfiguredFabric(const Clos& clos, ConfigFormat format) : clos_(clos), nodes_(clos.nodes()) {
    const FabricRoutes fabric(clos);
    const auto parse = std::array{parse_linux, parse_frr, parse_sonic}.at(index_of(format));
    for (const NodeId node : nodes_from(clos.gpus(), clos)) {
      std::ostringstream text;
      write_config(text, format, fabric.of(node));
      nodes_[index_of(node)] = parse(text.str());
      EXPECT_EQ(nodes_[index_of(node)].blackhole, "fd00:5eed::/32");
    }
    std::ostringstream plan;
    fabric.write_addresses(plan, nodes_from(0, clos));
    for (const Words& row : lines_of(plan.str(), ',')) {
      const std::optional<NodeId> node = clos.find(row[0]);
      if (!node || !clos.is_nic(*node)) continue;
      nodes_[index_of(*node)].own = prefix_of(static_cast<Usid>(std::stoul(row[1], nullptr, 16)));
      nodes_[index_of(*node)].addresses[port_named(row[3])] = row[5];
    }
  }

  // The addresses of the ports that the packet enters, if it ends at the NIC `to`.
  Words walk(GpuId from, GpuId to, std::uint32_t plane, UsidList usids) const {
    Words entered;
    NodeId node = clos_.cable(node_of(from), plane).peer;
    while (!clos_.is_nic(node)) {
      const ParsedSwitch& config = nodes_[index_of(node)];
      const std::string active = prefix_of(usids.front());
      usids.shift();
      const Exit& exit =
          active == config.own ? config.routes.at(prefix_of(usids.front())) : config.adjacencies.at(active);
      const topology::Cable cable = clos_.cable(node, exit.port);
      node = cable.peer;
      entered.push_back(nodes_[index_of(node)].addresses.at(cable.peer_port));
      EXPECT_EQ(entered.back(), exit.next_hop + "/126");
      EXPECT_EQ(config.addresses.at(exit.port).substr(0, exit.next_hop.size() - 1),
                exit.next_hop.substr(0, exit.next_hop.size() - 1));
    }
    EXPECT_EQ(node, node_of(to));
    EXPECT_EQ(prefix_of(usids.front()), nodes_[index_of(node)].own);
    EXPECT_EQ(usids.size(), 1);
    return entered;
  }

 private:
  const Clos& clos_;
  std::vector<ParsedSwitch> nodes_;
};

Clos make_clos(std::uint32_t gpus, std::uint32_t planes, std::vector<topology::ClosTier> tiers) {
  for (topology::ClosTier& tier : tiers) tier.link_rate = Rate::gbps(100);
  return Clos({gpus, planes, std::move(tiers)});
}

void expect_every_ev_arrives_by_its_own_path(const Clos& clos) {
  const topology::Srv6Plan plan(clos);
  for (const ConfigFormat format : {ConfigFormat::kLinux, ConfigFormat::kFrr, ConfigFormat::kSonic}) {
    const ConfiguredFabric fabric(clos, format);
    for (std::uint32_t pair = 0; pair < clos.gpus() * clos.gpus(); ++pair) {
      const GpuId from{pair / clos.gpus()};
      const GpuId to{pair % clos.gpus()};
      const PathSet paths = plan.paths(from, to);
      std::set<Words> taken;
      for (std::uint32_t number = 0; number < paths.paths() * clos.planes(); ++number) {
        const Ev ev(number % clos.planes(), number / clos.planes());
        taken.insert(fabric.walk(from, to, ev.plane(), paths.address(ev)));
      }
      ASSERT_EQ(taken.size(), paths.paths() * clos.planes());
    }
  }
}

TEST(Routes, CarryEveryEvOfOneSwitch) { expect_every_ev_arrives_by_its_own_path(make_clos(3, 2, {{3}})); }

TEST(Routes, CarryEveryEvOfTwoTiersWithAPartFullLeaf) {
  expect_every_ev_arrives_by_its_own_path(make_clos(10, 2, {{4}, {3, 4}}));
}

TEST(Routes, CarryEveryEvOfFourTiers) {
  expect_every_ev_arrives_by_its_own_path(make_clos(16, 1, {{2}, {2, 2}, {2, 2}, {2, 2}}));
}

TEST(Routes, CarryEveryEvOverParallelLinks) {
  expect_every_ev_arrives_by_its_own_path(make_clos(7, 2, {{2}, {2, 2, 2}, {2, 2, 3}}));
}

TEST(Routes, GiveEveryPortItsOwnValidAddress) {
  const Clos clos = make_clos(7, 2, {{2}, {2, 2, 2}, {2, 2, 3}});
  std::ostringstream plan;
  FabricRoutes(clos).write_addresses(plan, nodes_from(0, clos));
  std::set<wire::IpAddress> addresses;
  for (const Words& row : lines_of(plan.str(), ',')) {
    wire::IpAddress address{};
    const std::string text = row[5].substr(0, row[5].find('/'));
    if (inet_pton(AF_INET6, text.c_str(), address.data()) == 1) addresses.insert(address);
  }
  EXPECT_EQ(addresses.size(), 2 * clos.links());
}

TEST(Routes, OfAllSonicSwitchesAreOneJsonObject) {
  const Clos clos = make_clos(4, 2, {{2}, {2, 2}});
  std::ostringstream text;
  write_configs(text, ConfigFormat::kSonic, FabricRoutes(clos), nodes_from(clos.gpus(), clos));
  const nlohmann::json json = nlohmann::json::parse(text.str());
  EXPECT_EQ(json.size(), clos.switches());
  EXPECT_EQ(parse_sonic(json.at("p1.t1.1").dump()).routes.size(), 2);
}

}  // namespace
}  // namespace weft::report
