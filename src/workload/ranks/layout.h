// A plan laid out on its GPUs: its groups, the pipes between its ranks, and how long it must take at least.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "network/topology/settings.h"
#include "network/topology/topology.h"
#include "workload/library/group.h"
#include "workload/ranks/plan.h"

namespace weft::workload {

// A position in Layout::pipes().
enum class PipeId : std::uint32_t {};

// Sends and receives have one pipe for each ordered pair of ranks, which belongs to no group.
inline constexpr GroupId kNoGroup{~0U};

struct PipeName {
  Rank from{};
  Rank to{};
  GroupId group = kNoGroup;
  std::uint32_t channel = 0;

  auto operator<=>(const PipeName&) const = default;
};

// Where operations follow one another: a group, or the way from one rank to another.
struct Venue {
  GroupId group = kNoGroup;
  Rank from{};
  Rank to{};

  bool is_pair() const { return group == kNoGroup; }
  auto operator<=>(const Venue&) const = default;
};

inline Venue venue_of(const PipeName& pipe) {
  return pipe.group == kNoGroup ? Venue{kNoGroup, pipe.from, pipe.to} : Venue{pipe.group};
}

struct Pipe {
  PipeName name;
  Bytes payload;  // over the whole job
  bool scale_up = false;
};

// What a receiver must know of a message. It travels as its position in a table.
struct Envelope {
  std::uint64_t tag = 0;
  Bytes size;
  bool eager = false;

  bool operator<(const Envelope& other) const {
    return std::tie(tag, size, eager) < std::tie(other.tag, other.size, other.eager);
  }
};

class Layout {
 public:
  // `gpus` are by rank. It reads every script once, and throws an InputError if they do not fit together.
  Layout(std::shared_ptr<const Plan> plan, std::vector<GpuId> gpus, const Tuning& tuning,
         const topology::Topology& topology, const topology::ClusterSettings& cluster);

  const Plan& plan() const { return *plan_; }
  const Tuning& tuning() const { return tuning_; }
  GpuId gpu_of(Rank rank) const { return gpus_[index_of(rank)]; }

  const Group& group(GroupId id) const { return groups_[index_of(id)]; }
  Rank rank_of(GroupId id, Member member) const { return plan_->groups()[index_of(id)][member]; }
  Member member_of(GroupId id, Rank rank) const;
  std::vector<Rank> ranks_at(const Venue& venue) const {
    return venue.is_pair() ? std::vector{venue.from, venue.to} : plan_->groups()[index_of(venue.group)];
  }
  // False if there is nobody to talk to, or nothing to say.
  bool has_traffic(const Call& call) const {
    return group(call.group).size() > 1 && call.collective.size > Bytes();
  }

  // In order of name.
  const std::vector<Pipe>& pipes() const { return pipes_; }
  const Pipe& pipe(PipeId id) const { return pipes_[index_of(id)]; }
  PipeId find(const PipeName& name) const;

  // Gives such a message an envelope.
  void admit(const Send& send);
  std::uint32_t envelope_of(const Send& send) const {
    return envelope_numbers_.at({send.tag, send.size, send.eager});
  }
  const Envelope& envelope(std::uint32_t number) const { return envelopes_[number]; }

  // Each goes from one rank to another, and waits for a receive that names its sender.
  bool has_only_plain_messages() const { return only_plain_messages_; }
  Bytes payload() const { return payload_; }
  Time ideal_time() const { return ideal_; }

 private:
  class Survey;

  void bound_by_totals(const topology::Topology& topology, Rate scale_up_rate);

  std::shared_ptr<const Plan> plan_;
  std::vector<GpuId> gpus_;
  Tuning tuning_;
  std::vector<Group> groups_;
  std::vector<std::map<GroupId, Member>> memberships_;  // by rank
  std::vector<Pipe> pipes_;
  std::vector<std::size_t> first_pipe_;  // by sender, and then their number
  std::vector<Envelope> envelopes_;
  std::map<Envelope, std::uint32_t> envelope_numbers_;
  Bytes payload_;
  Time ideal_;
  bool only_plain_messages_ = true;
};

}  // namespace weft::workload
