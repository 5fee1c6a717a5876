// What every kind of fabric derives for its ports in the same way: marks, sizes, headroom and hashes.
#pragma once

#include <cstdint>

#include "network/fabric/ports/ecn.h"
#include "network/topology/topology.h"
#include "sim/scenario/setup.h"

namespace weft::sim {

// A NIC port's bandwidth-delay product, but no less than the few packets that meet at a port by chance.
Bytes queue_unit(const Setup& setup);

// Fills in switching.ecn, and that of a class whose marks differ, with what the congestion controller
// expects. Port queues must be derived first.
void derive_ecn(Setup& setup);
// For the switch port that sends over `cable`.
fabric::EcnRule ecn_rule(const Setup& setup, const topology::Cable& cable, ClassId id);

// Sizes in the settings are for a link at the topology's host_link_rate(). Other links hold as much in time.
std::uint32_t queue_bytes(Bytes setting, Rate link_rate, const topology::Topology& topology);

// What a port of `node` reserves for the packets that still come over `cable` after it has asked for a pause.
// What else would make room in a buffer, to end a message with. It may be empty.
std::string advice_on_headroom(const Scenario& scenario);
Bytes pfc_headroom(const Setup& setup, NodeId node, const topology::Cable& cable, ClassId id,
                   Bytes largest_packet);

std::uint64_t hash_salt(const Setup& setup, NodeId node);

}  // namespace weft::sim
