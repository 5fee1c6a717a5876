#include "workload/traces/call_order.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <queue>
#include <set>
#include <tuple>

#include "workload/ranks/matching.h"

namespace weft::workload {
namespace {

Time nominal_time(Bytes size) { return Time::us(10) + Rate::gbps(400).time_for(size); }

class Rehearsal {
 public:
  Rehearsal(std::span<const std::vector<Operation>> operations, const std::vector<std::vector<Rank>>& groups)
      : operations_(operations),
        members_(groups),
        ranks_(operations.size()),
        groups_(groups.size()),
        orders_(groups.size()) {
    for (std::uint32_t rank = 0; rank < ranks_.size(); ++rank) connect(Rank{rank});
  }

  std::vector<CallOrder> run() && {
    while (!events_.empty()) {
      const auto [time, kind, place] = events_.top();
      events_.pop();
      now_ = time;
      if (kind == Kind::kEnds) end(place);
      if (kind == Kind::kIsReady) start(place);
      if (kind == Kind::kLaneMayStart) serve_lane(place);
    }
    return std::move(orders_);
  }

 private:
  struct Place {
    Rank rank{};
    std::uint32_t position = 0;

    auto operator<=>(const Place&) const = default;
  };
  // Within one moment, a lane chooses only once all that ends then has released its dependents.
  enum class Kind : std::uint8_t { kEnds, kIsReady, kLaneMayStart };
  using Event = std::tuple<Time, Kind, Place>;

  struct Node {
    std::vector<std::uint32_t> dependents;
    std::size_t unmet = 0;
    std::uint32_t call_number = 0;
  };
  struct Lane {
    std::set<std::uint32_t> waiting;
    bool is_busy = false;
  };
  struct Message {
    Rank from{};
    std::uint64_t tag = 0;
  };
  struct RankPart {
    std::vector<Node> nodes;
    std::map<std::uint32_t, Lane> lanes;
    Matching<Message> matching;
  };
  struct GroupPart {
    std::map<std::uint32_t, std::vector<Place>> arrived;  // by the call's number
    Time free;
  };

  const Operation& operation_at(Place place) const {
    return operations_[index_of(place.rank)][place.position];
  }
  RankPart& part_of(Rank rank) { return ranks_[index_of(rank)]; }
  Time after(Time start, Time length) const {
    return std::min(std::max(start, now_) + std::min(length, Time::never()), Time::never());
  }

  void connect(Rank rank) {
    std::vector<Node>& nodes = part_of(rank).nodes;
    nodes.resize(operations_[index_of(rank)].size());
    std::map<GroupId, std::uint32_t> calls;
    for (std::uint32_t position = 0; position < nodes.size(); ++position) {
      const Operation& operation = operation_at({rank, position});
      for (const OperationId other : operation.after) nodes[index_of(other)].dependents.push_back(position);
      nodes[position].unmet = operation.after.size();
      if (const auto* call = std::get_if<Call>(&operation.work))
        nodes[position].call_number = calls[call->group]++;
      if (operation.after.empty()) events_.emplace(Time(), Kind::kIsReady, Place{rank, position});
    }
  }

  void start(Place place) {
    const Operation& operation = operation_at(place);
    if (const auto* call = std::get_if<Call>(&operation.work)) return join(place, *call);
    if (const auto* receive = std::get_if<Receive>(&operation.work)) {
      if (part_of(place.rank).matching.post(OperationId{place.position}, *receive))
        events_.emplace(now_, Kind::kEnds, place);
    } else if (const auto* send = std::get_if<Send>(&operation.work)) {
      events_.emplace(after(now_, nominal_time(send->size)), Kind::kEnds, place);
    } else if (operation.lane) {
      part_of(place.rank).lanes[*operation.lane].waiting.insert(place.position);
      events_.emplace(now_, Kind::kLaneMayStart, place);
    } else {
      compute(place);
    }
  }

  void compute(Place place) {
    events_.emplace(after(now_, std::get<Compute>(operation_at(place).work).duration), Kind::kEnds, place);
  }

  // `place` is any operation of the lane.
  void serve_lane(Place place) {
    Lane& lane = part_of(place.rank).lanes[operation_at(place).lane.value()];
    if (lane.is_busy || lane.waiting.empty()) return;
    lane.is_busy = true;
    compute({place.rank, lane.waiting.extract(lane.waiting.begin()).value()});
  }

  void join(Place place, const Call& call) {
    GroupPart& group = groups_[index_of(call.group)];
    const std::uint32_t number = part_of(place.rank).nodes[place.position].call_number;
    std::vector<Place>& arrived = group.arrived[number];
    arrived.push_back(place);
    if (arrived.size() < members_[index_of(call.group)].size()) return;
    orders_[index_of(call.group)].push_back(number);
    group.free = after(group.free, nominal_time(call.collective.size));
    for (const Place each : arrived) events_.emplace(group.free, Kind::kEnds, each);
    group.arrived.erase(number);
  }

  void end(Place place) {
    RankPart& part = part_of(place.rank);
    const Operation& operation = operation_at(place);
    for (const std::uint32_t dependent : part.nodes[place.position].dependents) {
      if (--part.nodes[dependent].unmet == 0)
        events_.emplace(now_, Kind::kIsReady, Place{place.rank, dependent});
    }
    if (operation.lane) {
      part.lanes[*operation.lane].is_busy = false;
      events_.emplace(now_, Kind::kLaneMayStart, place);
    }
    const auto* send = std::get_if<Send>(&operation.work);
    if (send == nullptr) return;
    if (const auto receive = part_of(send->to).matching.arrive({place.rank, send->tag}))
      events_.emplace(now_, Kind::kEnds, Place{send->to, static_cast<std::uint32_t>(index_of(*receive))});
  }

  std::span<const std::vector<Operation>> operations_;
  const std::vector<std::vector<Rank>>& members_;
  std::vector<RankPart> ranks_;
  std::vector<GroupPart> groups_;
  std::vector<CallOrder> orders_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  Time now_;
};

}  // namespace

std::vector<CallOrder> order_of_readiness(std::span<const std::vector<Operation>> operations,
                                          const std::vector<std::vector<Rank>>& groups) {
  return Rehearsal(operations, groups).run();
}

void put_calls_in_order(std::vector<Operation>& operations, std::span<const CallOrder> orders) {
  std::map<GroupId, std::vector<std::size_t>> places;
  for (std::size_t position = 0; position < operations.size(); ++position) {
    if (const auto* call = std::get_if<Call>(&operations[position].work))
      places[call->group].push_back(position);
  }
  std::vector<std::size_t> moved_to(operations.size());
  std::iota(moved_to.begin(), moved_to.end(), 0);
  for (const auto& [group, slots] : places) {
    std::vector<bool> is_placed(slots.size());
    auto next = slots.begin();
    for (const std::uint32_t number : orders[index_of(group)]) {
      moved_to[slots[number]] = *next++;
      is_placed[number] = true;
    }
    for (std::size_t number = 0; number < slots.size(); ++number) {
      if (!is_placed[number]) moved_to[slots[number]] = *next++;
    }
  }
  std::vector<Operation> ordered(operations.size());
  for (std::size_t position = 0; position < operations.size(); ++position) {
    Operation& operation = ordered[moved_to[position]] = std::move(operations[position]);
    for (OperationId& other : operation.after) other = OperationId{moved_to[index_of(other)]};
  }
  operations = std::move(ordered);
}

}  // namespace weft::workload
