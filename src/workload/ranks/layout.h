// A plan placed on its GPUs: its groups, the peer channels between its ranks, and a lower bound on its time.
//
// A peer channel is the ordered path from one rank to another on one NCCL channel of one group.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "network/topology/settings.h"
#include "network/topology/topology.h"
#include "workload/library/group.h"
#include "workload/ranks/pace.h"
#include "workload/ranks/plan.h"

namespace weft::workload {

// A position in Layout::peer_channels().
enum class PeerChannelId : std::uint32_t {};

// Sends and receives have one peer channel for each ordered pair of ranks, which belongs to no group.
inline constexpr GroupId kNoGroup{~0U};

struct PeerChannelKey {
  Rank from{};
  Rank to{};
  GroupId group = kNoGroup;
  std::uint32_t channel = 0;

  auto operator<=>(const PeerChannelKey&) const = default;
};

// The ranks among which operations run one after another: a group for collectives, or a sender and a receiver
// for messages.
struct Communicator {
  GroupId group = kNoGroup;
  Rank from{};
  Rank to{};

  bool is_pair() const { return group == kNoGroup; }
  auto operator<=>(const Communicator&) const = default;
};

inline Communicator communicator_of(const PeerChannelKey& peer_channel) {
  return peer_channel.group == kNoGroup ? Communicator{kNoGroup, peer_channel.from, peer_channel.to}
                                        : Communicator{peer_channel.group};
}

struct PeerChannel {
  PeerChannelKey key;
  Bytes payload;  // over the whole job
  bool scale_up = false;
  std::uint32_t receiver_slot = 0;  // its number among those that reach its receiver
};

// What a receiver must know of a message, as in MPI. Only its position in a table is sent.
struct Envelope {
  std::uint64_t tag = 0;
  Bytes size;
  bool eager = false;
  bool awaits_receive = false;

  bool operator<(const Envelope& other) const {
    return std::tie(tag, size, eager, awaits_receive) <
           std::tie(other.tag, other.size, other.eager, other.awaits_receive);
  }
};

struct RankOptions {
  Pace pace;
  std::vector<Rank> traced;  // in order
};

class Layout {
 public:
  // `gpus` are by rank. Reads every script once, and throws an InputError if they do not fit together.
  Layout(std::shared_ptr<const Plan> plan, std::vector<GpuId> gpus, const Tuning& tuning,
         const topology::Topology& topology, const topology::ClusterSettings& cluster,
         RankOptions options = {});

  const Plan& plan() const { return *plan_; }
  const Tuning& tuning() const { return tuning_; }
  const topology::ClusterSettings& cluster() const { return cluster_; }
  const Pace& pace() const { return options_.pace; }
  const std::vector<Rank>& traced_ranks() const { return options_.traced; }
  bool is_traced(Rank rank) const { return std::ranges::binary_search(options_.traced, rank); }
  const std::vector<GpuId>& gpus_by_rank() const { return gpus_; }
  GpuId gpu_of(Rank rank) const { return gpus_[index_of(rank)]; }
  bool in_one_domain(Rank one, Rank other) const {
    return cluster_.domain_of(gpu_of(one)) == cluster_.domain_of(gpu_of(other));
  }

  // See Plan::ranks_per_script(): the rank whose script a rank serves, and the one whose NIC sends to `to`.
  Rank owner_of(Rank rank) const { return Rank{index_of(rank) - index_of(rank) % ranks_per_script_}; }
  Rank sender_to(Rank to, Rank rank) const {
    return Rank{index_of(owner_of(rank)) + index_of(to) % ranks_per_script_};
  }

  const Group& group(GroupId id) const { return groups_[index_of(id)]; }
  Rank rank_of(GroupId id, Member member) const { return plan_->groups()[index_of(id)][member]; }
  Member member_of(GroupId id, Rank rank) const;
  std::vector<Rank> ranks_of(const Communicator& communicator) const {
    return communicator.is_pair() ? std::vector{communicator.from, communicator.to}
                                  : plan_->groups()[index_of(communicator.group)];
  }
  // False if the group has one member or the collective is empty.
  bool has_traffic(const Call& call) const {
    return group(call.group).size() > 1 && call.collective.size > Bytes();
  }

  // In order of key.
  const std::vector<PeerChannel>& peer_channels() const { return peer_channels_; }
  const PeerChannel& peer_channel(PeerChannelId id) const { return peer_channels_[index_of(id)]; }
  PeerChannelId find(const PeerChannelKey& key) const;
  // Those that leave a rank follow each other.
  PeerChannelId first_from(Rank rank) const { return PeerChannelId{first_peer_channel_[index_of(rank)]}; }
  std::uint32_t count_from(Rank rank) const {
    return first_peer_channel_[index_of(rank) + 1] - first_peer_channel_[index_of(rank)];
  }
  std::uint32_t count_to(Rank rank) const { return counts_to_[index_of(rank)]; }

  std::uint32_t envelope_of(const Send& send) const {
    return envelope_numbers_.at({send.tag, send.size, send.eager, send.awaits_receive});
  }
  const Envelope& envelope(std::uint32_t number) const { return envelopes_[number]; }

  // True if no message is eager or goes to its own sender, and every receive names its sender.
  bool has_only_plain_messages() const { return only_plain_messages_; }
  // Whether any traffic of this purpose leaves its scale-up domain.
  bool uses_nics(Purpose purpose) const { return uses_nics_.at(index_of(purpose)); }
  Bytes payload() const { return payload_; }
  // In the scripts of the ranks that lead their teams.
  std::uint64_t operations_read() const { return operations_read_; }
  Time ideal_time() const { return ideal_; }

 private:
  class ScriptScan;

  // Adds the message's envelope to the table, if it is new.
  void register_envelope(const Send& send);
  void bound_by_totals(const topology::Topology& topology, Rate scale_up_rate);

  std::shared_ptr<const Plan> plan_;
  std::uint32_t ranks_per_script_;
  std::vector<GpuId> gpus_;
  Tuning tuning_;
  topology::ClusterSettings cluster_;
  RankOptions options_;
  std::vector<Group> groups_;
  std::vector<std::map<GroupId, Member>> memberships_;  // by rank
  std::vector<PeerChannel> peer_channels_;
  std::vector<std::uint32_t> first_peer_channel_;  // by sender, with the total at the end
  std::vector<std::uint32_t> counts_to_;           // by receiver
  std::vector<Envelope> envelopes_;
  std::map<Envelope, std::uint32_t> envelope_numbers_;
  Bytes payload_;
  Time ideal_;
  std::array<bool, kPurposes> uses_nics_{};
  std::uint64_t operations_read_ = 0;
  bool only_plain_messages_ = true;
};

}  // namespace weft::workload
