#include "sim/flow/fabric/fair_rates.h"
#include <cmath>

#include <algorithm>
#include <limits>
#include <utility>

namespace weft::flow {
namespace {

// Rates that differ by less than this factor are equal but for rounding.
constexpr double kEqual = 1 + 1e-7;

double bytes_a_second(Rate rate) { return static_cast<double>(rate.in_bps()) / 8; }

}  // namespace

void merge_loads(std::vector<LinkLoad>& loads) {
  std::ranges::stable_sort(loads, {}, &LinkLoad::link);
  std::vector<LinkLoad> merged;
  for (const LinkLoad& load : loads) {
    if (merged.empty() || merged.back().link != load.link) merged.push_back({load.link});
    merged.back().bytes += load.bytes;
  }
  merged.shrink_to_fit();
  loads = std::move(merged);
}

bool FairRates::Link::is_contended() const { return offered > left * kEqual; }

double FairRates::Link::fair_rate() const {
  return std::max(left - used, 0.0) / std::max(weight, std::numeric_limits<double>::min());
}

void FairRates::set_rate(LinkId id, Rate rate) {
  links_.resize(rates_.size());
  links_[index_of(id)].left = links_[index_of(id)].capacity = bytes_a_second(rate);
}

bool FairRates::Use::is_crowded() const { return in_bursts > capacity * kEqual; }

FairRates::Use FairRates::use_of(LinkId id) const {
  if (index_of(id) >= links_.size()) return {};
  const Link& link = links_[index_of(id)];
  return {link.capacity, link.used, link.in_bursts, link.holds > 0};
}

void FairRates::leave(LinkId id, double left) {
  // A demand that is starved still has a rate, and so a time at which it would end.
  constexpr double kLeast = 1e-4;
  constexpr double kNoticeable = 1e-4;
  Link& link = links_[index_of(id)];
  left = std::clamp(left, link.capacity * kLeast, link.capacity);
  if (std::abs(left - link.left) <= left * kNoticeable) return;
  link.left = left;
  if (link.holds == 0 && link.used <= left) return;
  for (const User user : link.users) added_.push_back(user.demand);
}

FairRates::Slowest FairRates::slowest_link(const Demand& demand) {
  links_.resize(rates_.size());
  Slowest slowest;
  for (const auto& [id, bytes] : demand.loads) {
    Link& link = links_[index_of(id)];
    if (link.capacity == 0) link.left = link.capacity = bytes_a_second(rates_[index_of(id)]);
    if (bytes > slowest.seconds * link.capacity) slowest = {id, bytes / link.capacity};
  }
  return slowest;
}

void FairRates::add(DemandId id, const Demand& demand, double seconds) {
  entries_.resize(std::max<std::size_t>(entries_.size(), index_of(id) + 1));
  Entry& added = entry(id);
  added.seconds_on_links = slowest_link(demand).seconds;
  seconds = std::max(seconds, added.seconds_on_links);
  added.demand = &demand;
  added.rate_alone = demand.largest_flow / seconds;
  added.positions.resize(demand.loads.size());
  for (std::uint32_t load = 0; load < demand.loads.size(); ++load) {
    Link& link = links_[index_of(demand.loads[load].link)];
    link.offered += demand.loads[load].bytes / seconds;
    link.in_bursts += demand.loads[load].bytes / added.seconds_on_links;
    added.positions[load] = static_cast<std::uint32_t>(link.users.size());
    link.users.push_back({id, load});
  }
  added_.push_back(id);
}

void FairRates::remove(DemandId id) {
  Entry& removed = entry(id);
  const Demand& demand = *removed.demand;
  if (removed.bottleneck) --links_[index_of(*removed.bottleneck)].holds;
  const double pace = removed.rate / demand.largest_flow;
  const double pace_alone = removed.rate_alone / demand.largest_flow;
  for (std::uint32_t load = 0; load < demand.loads.size(); ++load) {
    const auto [link_id, bytes] = demand.loads[load];
    Link& link = links_[index_of(link_id)];
    const User last = link.users.back();
    link.users[removed.positions[load]] = last;
    entry(last.demand).positions[last.load] = removed.positions[load];
    link.users.pop_back();
    // An idle link forgets the rounding errors of its sums.
    link.offered = link.users.empty() ? 0 : link.offered - bytes * pace_alone;
    link.in_bursts = link.users.empty() ? 0 : link.in_bursts - bytes / removed.seconds_on_links;
    link.used = link.users.empty() ? 0 : link.used - bytes * pace;
    if (link.holds > 0) relieved_.push_back(link_id);
  }
  removed.demand = nullptr;
  removed.rate = 0;
  removed.bottleneck.reset();
}

void FairRates::open(DemandId id) {
  if (!std::exchange(entry(id).is_open, true)) open_.push_back(id);
}

std::span<const DemandId> FairRates::update() {
  open_.clear();
  for (const DemandId id : added_) {
    if (entry(id).demand != nullptr) open(id);
  }
  std::ranges::sort(relieved_);
  relieved_.erase(std::ranges::unique(relieved_).begin(), relieved_.end());
  for (const LinkId link : relieved_) {
    for (const User user : users(link)) {
      if (entry(user.demand).bottleneck == link) open(user.demand);
    }
  }
  added_.clear();
  admitted_ = 0;
  relieved_.clear();
  for (std::size_t solved = 0; solved < open_.size();) {
    // Each round solves all the open demands again.
    if (solved > 0 && open_.size() > std::max<std::size_t>(entries_.size() / 4, 64)) open_all();
    solved = open_.size();
    fill();
    for (const LinkId link : contended_) open_unfair_users(link);
  }
  for (const DemandId id : open_) entry(id).is_open = false;
  return open_;
}

void FairRates::open_all() {
  for (std::uint32_t number = 0; number < entries_.size(); ++number) {
    if (entries_[number].demand != nullptr) open(DemandId{number});
  }
}

std::span<const DemandId> FairRates::admit() {
  open_.clear();
  for (const DemandId id : std::span(added_).subspan(std::exchange(admitted_, added_.size()))) {
    Entry& each = entry(id);
    if (each.demand == nullptr || each.rate > 0) continue;
    double rate = each.rate_alone;
    std::optional<LinkId> bottleneck;
    for (const auto& [link_id, bytes] : each.demand->loads) {
      const Link& link = links_[index_of(link_id)];
      if (!link.is_contended()) continue;
      const double share =
          std::max(link.left - link.used, link.left / static_cast<double>(link.users.size()));
      if (const double there = share * each.demand->largest_flow / bytes; there < rate) {
        rate = there;
        bottleneck = link_id;
      }
    }
    each.is_rising = true;
    hold(each, rate, bottleneck);
    open_.push_back(id);
  }
  return open_;
}

void FairRates::release(Entry& each) {
  if (each.bottleneck) --links_[index_of(*each.bottleneck)].holds;
  const double per_byte = 1 / each.demand->largest_flow;
  for (const auto& [id, bytes] : each.demand->loads) {
    Link& link = links_[index_of(id)];
    link.used -= bytes * per_byte * each.rate;
    if (!link.is_contended()) continue;
    if (link.rising++ == 0) {
      link.weight = 0;
      contended_.push_back(id);
    }
    link.weight += bytes * per_byte;
  }
  each.is_rising = true;
}

void FairRates::hold(Entry& each, double rate, std::optional<LinkId> bottleneck) {
  if (!std::exchange(each.is_rising, false)) return;
  each.rate = rate;
  each.bottleneck = bottleneck;
  if (bottleneck) ++links_[index_of(*bottleneck)].holds;
  const double per_byte = 1 / each.demand->largest_flow;
  for (const auto& [id, bytes] : each.demand->loads) {
    Link& link = links_[index_of(id)];
    link.used += bytes * per_byte * rate;
    if (link.rising == 0) continue;
    --link.rising;
    link.weight -= bytes * per_byte;
  }
}

// The open demands rise at one rate, in what the others leave. Each link that fills holds its demands there.
void FairRates::fill() {
  contended_.clear();
  limits_.clear();
  for (const DemandId id : open_) {
    release(entry(id));
    limits_.push_back({entry(id).rate_alone / kEqual, false, index_of(id)});
  }
  for (const LinkId id : contended_)
    limits_.push_back({links_[index_of(id)].fair_rate(), true, index_of(id)});
  std::ranges::make_heap(limits_, std::greater());
  for (std::size_t rising = open_.size(); rising > 0;) {
    std::ranges::pop_heap(limits_, std::greater());
    const Limit lowest = limits_.back();
    limits_.pop_back();
    if (!lowest.is_link) {
      Entry& each = entries_[lowest.number];
      rising -= each.is_rising ? 1 : 0;
      hold(each, each.rate_alone, std::nullopt);
      continue;
    }
    const Link& link = links_[lowest.number];
    if (link.rising == 0) continue;
    // A link's rate only rises as demands are held elsewhere, so a stale limit is merely early.
    if (link.fair_rate() > lowest.rate) {
      limits_.push_back({link.fair_rate(), true, lowest.number});
      std::ranges::push_heap(limits_, std::greater());
      continue;
    }
    rising -= link.rising;
    for (const User user : link.users) hold(entry(user.demand), lowest.rate, LinkId{lowest.number});
  }
}

// Opens those that are faster than one which the link holds, and those that it holds for no reason.
void FairRates::open_unfair_users(LinkId id) {
  const Link& link = links_[index_of(id)];
  if (link.holds == 0) return;
  double slowest_held = std::numeric_limits<double>::max();
  double fastest = 0;
  for (const User user : link.users) {
    const Entry& each = entry(user.demand);
    fastest = std::max(fastest, each.rate);
    if (each.bottleneck == id) slowest_held = std::min(slowest_held, each.rate);
  }
  const bool is_full = link.used * kEqual >= link.left;
  for (const User user : link.users) {
    const Entry& each = entry(user.demand);
    const bool is_held_wrongly = each.bottleneck == id && (!is_full || each.rate * kEqual < fastest);
    if (is_held_wrongly || each.rate > slowest_held * kEqual) open(user.demand);
  }
}

}  // namespace weft::flow
