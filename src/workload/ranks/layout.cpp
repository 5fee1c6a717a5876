#include "workload/ranks/layout.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "core/text/text.h"
#include "workload/library/schedule.h"
#include "workload/ranks/collective_order.h"
#include "workload/ranks/signal.h"

namespace weft::workload {
namespace {

constexpr std::size_t kMostPeerChannels = 20'000'000;  // about 3 GB before the first packet

void check_peer_channels(std::size_t count) {
  if (count <= kMostPeerChannels) return;
  throw InputError(fmt::format("the job needs more than {} connections", grouped(kMostPeerChannels)));
}

void check_payload(Bytes so_far, Bytes size, std::int64_t times) {
  if (size > (kMostPayload - so_far) / times)
    throw InputError("the traffic of one job may total at most 2^60 bytes");
}

Time capped_sum(Time a, Time b) { return std::min(a + b, Time::never()); }

// What passes through a GPU in one direction.
struct Load {
  Bytes nic;
  Bytes scale_up;

  void add(Bytes size, bool is_scale_up) { (is_scale_up ? scale_up : nic) += size; }
  Time least_time(Rate nic_rate, Rate scale_up_rate) const {
    return std::max(nic_rate.time_for(nic), scale_up_rate.time_for(scale_up));
  }
};

}  // namespace

// Goes through one rank's script. An operation lasts at least as long as its own sending, so the longest
// chain of them, and the sum of each lane, are lower bounds on the job's time.
class Layout::ScriptScan {
 public:
  ScriptScan(Layout& layout, Rank rank, Rate nic_rate, CollectiveOrder& order)
      : layout_(layout), rank_(rank), nic_rate_(nic_rate), cluster_(layout.cluster()), order_(order) {}

  void run() {
    Time gate;
    Script script = layout_.plan().script(rank_);
    while (const auto* batch = script.next()) {
      const Time opened = gate;
      const std::uint64_t known = read_ + batch->size();
      for (const Operation& operation : *batch) {
        const Time end = add(operation, opened, known);
        if (!operation.background) gate = std::max(gate, end);
      }
      // An operation that ends before the next batch starts cannot delay any other.
      std::erase_if(spans_, [&](const Span& span) { return span.end <= gate; });
    }
    layout_.operations_read_ += read_;
  }

  // In place of run(), for the rank at `position` in the team of one that has been read.
  void follow(const ScriptScan& leader, std::uint32_t position) {
    const Plan& plan = layout_.plan();
    for (const auto& [key, repeated] : leader.calls_) {
      const Call call{plan.counterpart_group(repeated.call.group, position), repeated.call.collective};
      repeated_for(call).times = repeated.times;
    }
    for (const auto& [to, size] : leader.messages_) messages_[plan.counterpart(to, position)] = size;
  }

  // In place of run(), for a rank that lends its NIC to the script of one that has been read.
  void serve(const ScriptScan& owner) { messages_ = owner.messages_; }

  void add_peer_channels() {
    std::map<PeerChannelKey, Bytes> payloads;
    const auto add_payload = [&](const PeerChannelKey& key, Bytes size, std::int64_t times) {
      check_payload(layout_.payload_, size, times);
      layout_.payload_ += size * times;
      payloads[key] += size * times;
    };
    for (const auto& [call, repeated] : calls_) {
      for (const auto& [key, size] : repeated.sent) add_payload(key, size, repeated.times);
    }
    for (const auto& [to, size] : messages_) {
      if (layout_.sender_to(to, rank_) == rank_) add_payload({rank_, to}, size, 1);
    }
    for (const auto& [key, size] : payloads)
      layout_.peer_channels_.push_back({key, size, in_same_domain(key.to)});
  }

  Time operator()(const Compute& compute) const { return compute.duration; }
  Time operator()(const WriteCheckpoint& /*write*/) const { return {}; }
  Time operator()(const Receive& receive) const {
    if (receive.from) check_rank(*receive.from);
    if (!receive.from) layout_.only_plain_messages_ = false;
    return {};
  }

  Time operator()(const Send& send) {
    check_rank(send.to);
    layout_.register_envelope(send);
    const bool is_to_itself = layout_.owner_of(send.to) == rank_;
    if (send.eager || is_to_itself) layout_.only_plain_messages_ = false;
    if (is_to_itself) return {};
    check_payload(messages_[send.to], send.size, 1);
    messages_[send.to] += send.size;
    const Rank sender = layout_.sender_to(send.to, rank_);
    if (layout_.in_one_domain(sender, send.to)) return cluster_.scale_up_rate.time_for(send.size);
    // Another rank's NIC may be faster. The bound on its total covers it.
    return sender == rank_ ? nic_rate_.time_for(send.size) : Time();
  }

  Time operator()(const Call& call) {
    order_.add(call, layout_.member_of(call.group, rank_));
    if (!layout_.has_traffic(call)) return {};
    Repeated& repeated = repeated_for(call);
    ++repeated.times;
    return repeated.least_time;
  }

 private:
  struct Repeated {
    Call call;
    std::int64_t times = 0;
    Time least_time;
    std::vector<std::pair<PeerChannelKey, Bytes>> sent;
  };
  struct Span {
    OperationId id{};
    Time start;
    Time end;
  };

  Repeated& repeated_for(const Call& call) {
    const Collective& collective = call.collective;
    Repeated& repeated = calls_[{call.group, collective.kind, collective.size, collective.shares}];
    if (repeated.times > 0) return repeated;
    repeated.call = call;
    Load load;
    const auto schedule = make_schedule(collective, layout_.group(call.group), layout_.tuning_);
    for (const SendTotal& total : schedule->send_totals(layout_.member_of(call.group, rank_))) {
      if (total.bytes == Bytes()) continue;
      const Rank to = layout_.rank_of(call.group, total.to);
      repeated.sent.emplace_back(PeerChannelKey{rank_, to, call.group, total.channel}, total.bytes);
      load.add(total.bytes, in_same_domain(to));
    }
    // The other members need as many channels, and counting them all would take a minute.
    if (collective.kind == CollectiveKind::kAllToAll && collective.shares == nullptr)
      check_peer_channels(repeated.sent.size() * layout_.group(call.group).size());
    repeated.least_time = load.least_time(nic_rate_, cluster_.scale_up_rate);
    return repeated;
  }

  // Returns the earliest end. Leaving out the dependencies on later operations only weakens the bound.
  Time add(const Operation& operation, Time start, std::uint64_t known) {
    const auto wait_for = [&](const std::vector<OperationId>& others, Time Span::* moment) {
      for (const OperationId other : others) {
        ensure(index_of(other) < known, "an operation waits only for those of its batch or an earlier one");
        const auto found = std::ranges::lower_bound(spans_, other, {}, &Span::id);
        if (found != spans_.end() && found->id == other) start = std::max(start, (*found).*moment);
      }
    };
    wait_for(operation.after, &Span::end);
    wait_for(operation.after_start, &Span::start);
    const Time duration = std::min(std::visit(*this, operation.work), Time::never());
    const Time end = capped_sum(start, duration);
    if (leaves_domain(operation)) layout_.uses_nics_.at(index_of(operation.purpose)) = true;
    spans_.push_back({OperationId{read_++}, start, end});
    layout_.ideal_ = std::max(layout_.ideal_, end);
    if (operation.lane) {
      Time& busy = lanes_[*operation.lane];
      busy = capped_sum(busy, duration);
      layout_.ideal_ = std::max(layout_.ideal_, busy);
    }
    return end;
  }

  bool leaves_domain(const Operation& operation) const {
    if (const auto* call = std::get_if<Call>(&operation.work)) return layout_.group(call->group).hosts() > 1;
    const auto* send = std::get_if<Send>(&operation.work);
    return send != nullptr && !in_same_domain(send->to);
  }

  bool in_same_domain(Rank other) const { return layout_.in_one_domain(rank_, other); }

  void check_rank(Rank peer) const {
    if (index_of(peer) < layout_.plan().ranks()) return;
    throw InputError(fmt::format("rank {} names rank {}, but the job has ranks 0 to {}", index_of(rank_),
                                 index_of(peer), layout_.plan().ranks() - 1));
  }

  Layout& layout_;
  Rank rank_;
  Rate nic_rate_;
  const topology::ClusterSettings& cluster_;
  CollectiveOrder& order_;
  std::uint64_t read_ = 0;
  std::vector<Span> spans_;
  std::map<std::uint32_t, Time> lanes_;
  std::map<std::tuple<GroupId, CollectiveKind, Bytes, const Shares*>, Repeated> calls_;
  std::map<Rank, Bytes> messages_;  // all that is sent to each
};

Layout::Layout(std::shared_ptr<const Plan> plan, std::vector<GpuId> gpus, const Tuning& tuning,
               const topology::Topology& topology, const topology::ClusterSettings& cluster,
               RankOptions options)
    : plan_(std::move(plan)),
      ranks_per_script_(plan_->ranks_per_script()),
      gpus_(std::move(gpus)),
      tuning_(tuning),
      cluster_(cluster),
      options_(std::move(options)),
      memberships_(gpus_.size()) {
  ensure(!gpus_.empty() && gpus_.size() == plan_->ranks(), "a plan has ranks, and each has a GPU");
  for (const std::vector<Rank>& ranks : plan_->groups()) {
    const GroupId id{static_cast<std::uint32_t>(groups_.size())};
    std::vector<GpuId> members;
    for (const Rank rank : ranks) {
      ensure(memberships_.at(index_of(rank)).emplace(id, members.size()).second, "a rank is in a group once");
      members.push_back(gpu_of(rank));
    }
    groups_.emplace_back(members, cluster);
  }
  for (const std::uint32_t group : tuning.groups_without_sharp) groups_.at(group).deny_sharp_trees();
  CollectiveOrder order(*plan_);
  std::map<Rank, ScriptScan> leaders;  // whose teams have ranks to come
  for (std::uint32_t number = 0; number < gpus_.size(); ++number) {
    const Rank rank{number};
    const Rank leader = plan_->counterpart(owner_of(rank), 0);
    std::uint32_t position = index_of(rank) - index_of(owner_of(rank));
    while (ranks_per_script_ == 1 && plan_->counterpart(leader, position) != rank) ++position;
    ScriptScan scan(*this, rank, topology.nic_rate(cluster.nic_of(gpus_[number])), order);
    if (position == 0) {
      scan.run();
    } else {
      ranks_per_script_ > 1 ? scan.serve(leaders.at(leader)) : scan.follow(leaders.at(leader), position);
    }
    first_peer_channel_.push_back(static_cast<std::uint32_t>(peer_channels_.size()));
    scan.add_peer_channels();
    check_peer_channels(peer_channels_.size());
    if (position == 0) leaders.emplace(rank, std::move(scan));
    if (position + 1 == plan_->ranks_in_lockstep() * ranks_per_script_) leaders.erase(leader);
  }
  first_peer_channel_.push_back(static_cast<std::uint32_t>(peer_channels_.size()));
  peer_channels_.shrink_to_fit();
  counts_to_.resize(gpus_.size());
  for (PeerChannel& each : peer_channels_) each.receiver_slot = counts_to_[index_of(each.key.to)]++;
  // A sample shortens a message to a power of two.
  for (Bytes size(1); !envelopes_.empty() && size <= kMostPayload; size = size * 2)
    register_envelope({{}, size});
  order.check();
  bound_by_totals(topology, cluster.scale_up_rate);
}

void Layout::bound_by_totals(const topology::Topology& topology, Rate scale_up_rate) {
  std::vector<Load> out(topology.gpus());
  std::vector<Load> in(topology.gpus());
  for (const PeerChannel& each : peer_channels_) {
    const auto carrier = [&](Rank rank) {
      return index_of(each.scale_up ? gpu_of(rank) : cluster_.nic_of(gpu_of(rank)));
    };
    out[carrier(each.key.from)].add(each.payload, each.scale_up);
    in[carrier(each.key.to)].add(each.payload, each.scale_up);
  }
  for (const GpuId own : gpus_) {
    for (const GpuId gpu : {own, cluster_.nic_of(own)}) {
      const Rate nic_rate = topology.nic_rate(gpu);
      ideal_ = std::max({ideal_, out[index_of(gpu)].least_time(nic_rate, scale_up_rate),
                         in[index_of(gpu)].least_time(nic_rate, scale_up_rate)});
    }
  }
}

void Layout::register_envelope(const Send& send) {
  const Envelope envelope{send.tag, send.size, send.eager, send.awaits_receive};
  const auto number = static_cast<std::uint32_t>(envelopes_.size());
  if (!envelope_numbers_.try_emplace(envelope, number).second) return;
  envelopes_.push_back(envelope);
  if (number > Signal::kLargestValue) throw InputError("the job has too many kinds of message");
  // A message that is timed by itself has no tag.
  register_envelope({send.to, send.size, 0, send.eager});
  register_envelope({send.to, send.size});
}

Member Layout::member_of(GroupId id, Rank rank) const {
  const std::map<GroupId, Member>& groups = memberships_[index_of(rank)];
  const auto found = groups.find(id);
  if (found != groups.end()) return found->second;
  throw InputError(fmt::format("rank {} calls a collective of a group that it is not in", index_of(rank)));
}

PeerChannelId Layout::find(const PeerChannelKey& key) const {
  auto first = peer_channels_.begin() + index_of(first_from(key.from));
  auto end = first + count_from(key.from);
  // In an all-to-all the receivers are evenly spread, and a search through all of them would miss the cache.
  constexpr std::ptrdiff_t kNear = 4;
  const auto guess = first + (end - first) * index_of(key.to) / std::ssize(gpus_);
  if (guess - first > kNear && (guess - kNear)->key <= key) first = guess - kNear;
  if (end - guess > kNear && key < (guess + kNear)->key) end = guess + kNear;
  const auto found = std::ranges::lower_bound(first, end, key, {}, &PeerChannel::key);
  ensure(found != end && found->key == key, "a job uses only the peer channels that its scripts announced");
  return PeerChannelId{static_cast<std::uint32_t>(found - peer_channels_.begin())};
}

}  // namespace weft::workload
