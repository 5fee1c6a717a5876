#include "app/formats/topologies/switchless.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "app/formats/text/input_limits.h"
#include "core/text/text.h"
#include "network/topology/settings.h"

namespace weft::formats {
namespace {

using topology::LinkList;

constexpr Time kInsideHost = Time::ns(1);

NodeId add_switch(LinkList& list, std::uint32_t number, std::string name) {
  const NodeId node{list.gpus() + list.switches()};
  list.switch_numbers.push_back(number);
  list.names.resize(index_of(node));
  list.names.push_back(std::move(name));
  return node;
}

}  // namespace

void let_hosts_forward(LinkList& list, std::vector<LinkList::Link>& others, std::uint32_t first_free_number,
                       const Location& where) {
  struct Router {
    NodeId node{};
    Rate rate;
    std::uint32_t ports = 1;
  };
  std::map<NodeId, Router> routers;  // by host
  std::erase_if(others, [&](const LinkList::Link& link) {
    if (index_of(std::max(link.a, link.b)) >= list.gpus()) return false;
    routers.try_emplace(link.a);
    routers.try_emplace(link.b);
    list.links.push_back(link);
    return true;
  });
  if (std::uint64_t{list.gpus()} * (list.switches() + routers.size()) > topology::kMaxListedRoutes) {
    throw InputError(
        where, fmt::format("the number of GPUs times that of switches and forwarding hosts may be at most {}",
                           grouped(topology::kMaxListedRoutes)));
  }
  for (auto& [host, router] : routers)
    router.node = add_switch(list, first_free_number++, fmt::format("h{}.router", index_of(host)));
  for (LinkList::Link& link : list.links) {
    for (NodeId* end : {&link.a, &link.b}) {
      const auto found = routers.find(*end);
      if (found == routers.end()) continue;
      Router& router = found->second;
      if (++router.ports > topology::kMaxSwitchPorts)
        throw InputError(where, fmt::format("GPU {} has more than {} links", index_of(*end),
                                            topology::kMaxSwitchPorts - 1));
      router.rate = std::min(router.rate + link.rate, kMaxRate);
      *end = router.node;
    }
  }
  for (const auto& [host, router] : routers)
    list.links.push_back({host, router.node, router.rate, kInsideHost});
}

void stand_in_for_nvswitches(LinkList& list, const LinkList::ScaleUp& network,
                             std::uint32_t first_free_number) {
  const NodeId node = add_switch(list, first_free_number, "nvswitch");
  for (std::uint32_t gpu = 0; gpu < list.gpus(); ++gpu)
    list.links.push_back({NodeId{gpu}, node, network.rate, std::max(network.latency / 2, kInsideHost)});
}

}  // namespace weft::formats
