// SHARP's part of a switch. It sums what its children in a tree send, packet by packet, and sends the sum to
// its parent. What comes from the parent, or at the root the sum itself, it copies to every child.
//
// Each link of a tree is a reliable connection of its own, so a lost packet is sent again over that link
// alone. The senders keep to their share of the switch's memory, so it never holds one up.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "core/containers/deadlines.h"
#include "core/containers/ring.h"
#include "core/unit/unit.h"
#include "network/roce/requestor.h"
#include "network/roce/responder.h"

namespace weft::fabric {

struct AggregationSpec {
  struct Neighbour {
    PortIndex port = 0;
    ConnectionId incoming{};
    ConnectionId outgoing{};
  };
  // One channel of a tree.
  struct Channel {
    std::vector<Neighbour> children;
    std::optional<Neighbour> parent;
  };

  std::vector<Channel> channels;
  roce::Config qp;  // the NICs'
};

class AggregationNode {
 public:
  struct Outgoing {
    PortIndex port = 0;
    Packet packet;
  };

  explicit AggregationNode(const AggregationSpec& spec);
  // Its QPs point to its configs.
  AggregationNode(const AggregationNode&) = delete;
  AggregationNode& operator=(const AggregationNode&) = delete;

  // False if the packet is in none of its trees.
  bool take(const Packet& packet, Counters& counters);
  Time deadline() const { return deadlines_.earliest(); }
  void handle_timeouts(Time now, Counters& counters);

  // The switch sends these after each call, and clears them.
  std::vector<Outgoing>& outgoing() { return outgoing_; }

 private:
  // One packet's worth of the data.
  struct Part {
    Bytes size;
    std::optional<std::uint32_t> immediate;
    std::uint32_t tag = 0;
    std::uint32_t missing = 0;  // the children that have not sent theirs
  };
  struct End {
    AggregationSpec::Neighbour neighbour;
    std::uint32_t channel = 0;
    roce::Requestor requestor;
    roce::Responder responder;
    std::uint64_t received = 0;
    std::uint32_t timeouts_counted = 0;
  };
  // Its ends are in a row: the children, and then the parent if there is one.
  struct Channel {
    std::uint32_t first_child = 0;
    std::uint32_t children = 0;
    bool is_root = false;
    ClassId class_id = kDefaultClass;  // of what its children send
    Ring<Part> unfinished;
    std::uint64_t finished = 0;

    std::uint32_t parent() const { return first_child + children; }
  };

  void add_end(const AggregationSpec::Neighbour& neighbour);
  void take_write(std::uint32_t end, const Packet& packet, Counters& counters);
  void add_to_sum(End& child, const Part& part, Time now, Counters& counters);
  void copy_to_children(const Channel& channel, const Part& part, Time now, Counters& counters);
  void post(std::uint32_t end, const Part& part, Time now, Counters& counters);
  void transmit(std::uint32_t end, Time now, Counters& counters);

  roce::Config sending_;
  roce::Config receiving_;
  std::vector<Channel> channels_;
  std::vector<End> ends_;
  std::map<std::pair<PortIndex, ConnectionId>, std::uint32_t> end_of_;
  Deadlines deadlines_;
  std::vector<Outgoing> outgoing_;
};

}  // namespace weft::fabric
