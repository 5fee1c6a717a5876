// The network inside a server or rack, as a fluid: no packets, no loss and no limit in its switches.
//
// Each GPU can send at the scale-up rate and receive at it. A connection carries one transfer at a time, and
// the busy connections share those rates max-min fairly. A transfer arrives one latency after its last byte
// has left, and the sender learns of it one latency later.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "core/containers/ring.h"
#include "sim/host/nic.h"

namespace weft::sim {

class ScaleUpNetwork {
 public:
  struct Transfer {
    ConnectionId connection{};
    JobId job{};
    // Positions among this network's GPUs.
    std::uint32_t source = 0;
    std::uint32_t destination = 0;
    Bytes size;
    workload::Tag tag = 0;
  };

  ScaleUpNetwork(std::uint32_t gpus, Rate rate, Time latency)
      : rate_(rate), latency_(latency), ports_(std::size_t{gpus} * 2) {}

  void post(Time now, const Transfer& transfer);
  Time deadline() const;
  void run(Time now, NicOutput& output);
  void list_unfinished(std::vector<Unfinished>& into) const;

 private:
  struct Sending {
    Transfer transfer;
    Time started;
    Rate share;
    Time drained;  // when its last byte leaves, if the share stays
  };

  struct Crossing {
    Transfer transfer;
    Time started;
    Time drained;
  };

  // One direction of a GPU's link, while the rates are being shared out.
  struct Port {
    Rate left;
    std::uint32_t users = 0;
    Rate known_share;  // zero after a change, which saves a division for each transfer

    Rate fair_share() {
      if (known_share == Rate()) known_share = left / users;
      return known_share;
    }
  };

  Port& exit_of(const Sending& sending) { return ports_[std::size_t{sending.transfer.source} * 2]; }
  Port& entry_of(const Sending& sending) { return ports_[std::size_t{sending.transfer.destination} * 2 + 1]; }

  Sending begin(Time now, const Transfer& transfer) const;
  void finish_sending(Time now);
  void share_out(Time now);
  void count_delivery(const Crossing& crossing, Goodput& goodput) const;

  Rate rate_;
  Time latency_;
  std::vector<Port> ports_;
  std::vector<Sending> sending_;
  // Every connection that is sending, with the transfers that wait behind.
  std::unordered_map<ConnectionId, Ring<Transfer>> waiting_;
  Ring<Crossing> arriving_;
  Ring<Crossing> acknowledging_;
  Time next_change_ = Time::never();  // of the shares
};

}  // namespace weft::sim
