// The SRv6 address plan of a Clos: each switch's table, and the uSID lists that NICs write.
//
// A list has one uSID for each switch on the path and a last one for the NIC. Where no links are parallel a
// uSID names a switch (uN). Otherwise it names the port to leave that switch by (uA), so that an EV still
// fixes every link.
#pragma once

#include <cstdint>
#include <vector>

#include "core/path_template.h"
#include "network/topology/clos.h"
#include "network/topology/srv6_table.h"

namespace weft::topology {

class Srv6Plan {
 public:
  static constexpr std::uint32_t kFirstSwitchUsid = 0x0100;  // + the switch's number, plane after plane
  static constexpr std::uint32_t kFirstNicUsid = 0xd000;     // + the leaf's port: they repeat under each leaf
  static constexpr std::uint32_t kFirstLinkUsid = 0xe000;    // + the switch's port: local to each switch

  explicit Srv6Plan(const Clos& clos);

  Srv6Table table(NodeId switch_node) const;
  Usid nic_usid(GpuId gpu) const;
  // This plan must outlive the result.
  PathSet paths(GpuId from, GpuId to) const;
  // The uSIDs of the longest path.
  unsigned longest_list() const { return static_cast<unsigned>(clos_->longest_path().size()); }

 private:
  std::uint32_t switch_usid(const SwitchPlace& place) const;
  PathTemplate make_template(std::uint32_t top) const;

  const Clos* clos_;
  bool names_links_;
  std::uint32_t plane_stride_;  // 0 where the planes together have more switches than there are uSIDs
  std::vector<PathTemplate> templates_;  // by the tier at which the path turns
};

}  // namespace weft::topology
