// Hands built packets to one part of a fabric, and reads what that part sends.
//
// Every link runs at 8 Gb/s, so a byte takes one nanosecond and a full frame one microsecond.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <memory>
#include <optional>
#include <vector>

#include "network/fabric/device.h"
#include "network/fabric/faults/fault_plan.h"
#include "network/fabric/ports/ecn.h"
#include "network/fabric/scheduled/chip.h"
#include "network/topology/clos.h"
#include "support/printers.h"

namespace weft::fabric {

using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

using Packets = std::vector<Packet>;

inline constexpr Rate kRate = Rate::gbps(8);
inline constexpr Time kLatency = Time::ns(100);
inline constexpr std::uint16_t kFrame = 1000;
inline constexpr std::uint16_t kSmallFrame = 100;  // a control packet, or a trimmed one

constexpr Time us(std::int64_t count) { return Time::us(count); }
inline constexpr Time kInstant = Time::ps(1);

// `id` travels as the packet's connection, so that a test can tell packets apart.
Packet data_packet(std::uint32_t id = 0, std::uint32_t destination = 0, Time arrival = {},
                   PortIndex ingress = 0);
Packet control_packet(std::uint32_t id = 0, std::uint32_t destination = 0, Time arrival = {},
                      PortIndex ingress = 0);

// The far end of this link numbers it as the sender does, so a sent packet's `ingress` is the port that it
// left by.
LinkSpec link_of_port(PortIndex port, LinkCondition condition = {});

Packets on_port(const Packets& sent, PortIndex port);
std::vector<std::uint32_t> ids_of(const Packets& sent);
std::vector<bool> marks_of(const Packets& sent);
// When the first bit of each packet left, on a link that no fault has slowed.
std::vector<Time> starts_of(const Packets& sent);
// The amounts of link frames, all of which must be of `kind`.
std::vector<std::int64_t> amounts_of(const Packets& sent, LinkFrame::Kind kind);

// Matches a count of successes that is within four standard deviations of the binomial mean.
inline auto is_binomial(int trials, double probability) {
  const double mean = trials * probability;
  const double margin = 4 * std::sqrt(mean * (1 - probability));
  return testing::AllOf(testing::Ge(mean - margin), testing::Le(mean + margin));
}

class OutboxTest : public testing::Test {
 protected:
  // What has been sent since the last call, in order of arrival and then of port.
  Packets take_sent();

  ChunkStore store;
  UnitContext context{Outbox(1, store)};
  const Counters& counters = context.counters;
};

// Three leaves of four NICs each, under four spines. A leaf's ports 0 to 3 lead to its NICs, and the next to
// the spines in order. A NIC's address is its number.
class ClosTest : public OutboxTest {
 protected:
  // `bundle` links join each leaf to each spine.
  explicit ClosTest(std::uint32_t bundle = 1);

  NodeId leaf(std::uint32_t index) const { return *clos.switch_at(0, 0, index); }
  NodeId spine(std::uint32_t index) const { return *clos.switch_at(0, 1, index); }
  NamedLink link_between(NodeId one, NodeId other) const { return {clos.name(one), clos.name(other)}; }
  void set_faults(const std::vector<FaultSpec>& specs) { faults = FaultPlan(specs, clos, 1); }

  topology::Clos clos;
  FaultPlan faults{{}, clos, 1};
};

enum class SwitchKind : std::uint8_t { kLossy, kBuffered };

struct SwitchOptions {
  SwitchKind kind = SwitchKind::kLossy;
  EcnRule ecn;

  // Of a lossy switch.
  std::uint32_t data_limit = 8 * kFrame;
  std::uint32_t priority_limit = 4 * kFrame;

  // Of a buffered switch. Its alpha is 1, so a queue that is alone gets half of `shared`.
  FlowControl flow_control = FlowControl::kNone;
  Bytes shared = Bytes(10) * kFrame;
  Bytes reserved;
  std::optional<Bytes> credit;
  Time watchdog = Time::never();
  bool dlb = false;
};

// The first leaf as a packet switch, seen only through the Device interface.
class SwitchTest : public ClosTest {
 protected:
  void build(const SwitchOptions& options);
  // Runs the switch until just before `end`, and returns what it has sent. `arrivals` are in order of time.
  Packets run(Packets arrivals, Time end = Time::ms(100));

  QueueRules down_rules;
  QueueRules up_rules;
  std::unique_ptr<Device> device;
};

// One device of a scheduled fabric, on which the part under test is built. Each leaf is an edge.
class ChipTest : public ClosTest {
 protected:
  explicit ChipTest(std::uint32_t bundle = 1);

  // Call this after any change to `config` or the faults.
  void build_chip(NodeId node);
  // Lets the chip do all that is due up to and including `time`.
  void run_chip(Time time);
  // Makes the port busy from time zero, with `frames` more waiting behind the one on its link.
  void add_backlog(PortIndex port, int frames);
  // A neighbour's keep-alive, which has `speed` for the edges whose bits are set, and full speed for the
  // rest.
  void receive_keep_alive(PortIndex port, Time arrival, std::uint64_t edges = 0, scheduled::Speed speed = 0);

  scheduled::Config config;
  scheduled::ChipSpec spec;
  std::optional<scheduled::Chip> chip;
};

}  // namespace weft::fabric
