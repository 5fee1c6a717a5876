// Max-min fair rates, for demands that come and go and that each load many links in fixed proportions.
//
// Rates are max-min fair if each demand is either as fast as it would be alone, or has a full link on which
// no other is faster. So a change is solved only for the demands for which that has stopped being true.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/ids.h"
#include "core/units.h"

namespace weft::flow {

// One direction of a link, or of a bundle of links.
enum class LinkId : std::uint32_t {};
// The caller's own number for a demand. It should be small, and may be used again after remove().
enum class DemandId : std::uint32_t {};

struct LinkLoad {
  LinkId link{};
  double bytes = 0;
};

// An operation goes at the pace of its slowest link, since its transfers wait for each other.
struct Demand {
  std::vector<LinkLoad> loads;  // each link once
  double largest_flow = 0;      // in bytes. Fairness is between the rates of these
};

// Adds up the loads of each link.
void merge_loads(std::vector<LinkLoad>& loads);

class FairRates {
 public:
  struct User {
    DemandId demand{};
    std::uint32_t load = 0;  // a position in its loads
  };

  // `rates` are by link. They may grow, and must outlive this object.
  explicit FairRates(const std::vector<Rate>& rates) : rates_(rates) {}

  // Only while no demand loads the link.
  void set_rate(LinkId id, Rate rate);
  // Other traffic has taken so much of the link that only this is left, in bytes a second.
  void leave(LinkId id, double left);
  struct Use {
    double capacity = 0;
    double used = 0;
    double in_bursts = 0;
    bool wants_more = false;  // the link holds some demand back

    bool is_crowded() const;
  };
  Use use_of(LinkId id) const;

  struct Slowest {
    LinkId link{};
    double seconds = 0;
  };
  // The link that takes longest for the demand alone.
  Slowest slowest_link(const Demand& demand);
  // The demand has loads, and must stay where it is until it is removed. It takes at least `seconds`: one
  // that leaves its links idle at times does not claim them then.
  void add(DemandId id, const Demand& demand, double seconds);
  void remove(DemandId id);
  // Returns the demands that are new or may have another rate. The list is valid until the next call.
  std::span<const DemandId> update();
  // Instead gives only the new demands rates: what is left on their links, or else an equal share
  // there. No other demand makes room or takes what was freed until the next update().
  std::span<const DemandId> admit();

  // What the whole demand takes at its present rate.
  double seconds(DemandId id) const { return entry(id).demand->largest_flow / entry(id).rate; }
  // The full link on which others hold it back, if they do.
  std::optional<LinkId> bottleneck(DemandId id) const { return entry(id).bottleneck; }
  // Whether its demands overload it at moments when each sends as fast as its links allow.
  bool is_crowded(LinkId id) const { return use_of(id).is_crowded(); }
  std::span<const User> users(LinkId id) const {
    return index_of(id) < links_.size() ? std::span(links_[index_of(id)].users) : std::span<const User>();
  }

 private:
  // Rates are in bytes a second, and a demand's is that of its largest flow.
  struct Link {
    double capacity = 0;
    double left = 0;     // of that, for these demands
    double offered = 0;  // by its demands at their rates alone
    double in_bursts = 0;
    double used = 0;
    std::uint32_t holds = 0;  // demands whose bottleneck it is
    // Of the demands that are being solved and have no rate yet.
    std::uint32_t rising = 0;
    double weight = 0;
    std::vector<User> users;

    bool is_contended() const;
    double fair_rate() const;
  };
  struct Entry {
    const Demand* demand = nullptr;
    double rate_alone = 0;
    double seconds_on_links = 0;
    double rate = 0;
    std::optional<LinkId> bottleneck;
    bool is_open = false;  // it is among those that are being solved
    bool is_rising = false;
    std::vector<std::uint32_t> positions;  // by load, in the users of its link
  };
  // A link that will fill at this rate, or a demand that will reach its rate alone.
  struct Limit {
    double rate = 0;
    bool is_link = false;
    std::uint32_t number = 0;

    auto operator<=>(const Limit&) const = default;
  };

  const Entry& entry(DemandId id) const { return entries_[index_of(id)]; }
  Entry& entry(DemandId id) { return entries_[index_of(id)]; }
  void open(DemandId id);
  void release(Entry& each);
  void hold(Entry& each, double rate, std::optional<LinkId> bottleneck);
  void fill();
  void open_all();
  void open_unfair_users(LinkId id);

  const std::vector<Rate>& rates_;
  std::vector<Link> links_;
  std::vector<Entry> entries_;
  std::vector<DemandId> added_;
  std::size_t admitted_ = 0;  // of those
  std::vector<LinkId> relieved_;
  std::vector<DemandId> open_;
  std::vector<LinkId> contended_;  // of the open demands
  std::vector<Limit> limits_;
};

}  // namespace weft::flow
