#include "sim/flow/fabric/class_rates.h"

#include <algorithm>
#include <limits>

namespace weft::flow {
namespace {

// Classes of equal priority close in on their shares by a factor in each round.
constexpr int kMostRounds = 32;

template <class Id>
void keep_each_once(std::vector<Id>& ids) {
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
}

}  // namespace

ClassRates::ClassRates(const std::vector<Rate>& rates, std::vector<ClassShare> shares)
    : shares_(std::move(shares)), solvers_(shares_.size(), FairRates(rates)), touched_(shares_.size()) {
  for (std::size_t index = 0; index < shares_.size(); ++index)
    by_priority_.push_back(static_cast<ClassId>(index));
  std::ranges::stable_sort(by_priority_, std::greater(),
                           [&](ClassId id) { return shares_[index_of(id)].priority; });
}

void ClassRates::set_rate(LinkId id, Rate rate) {
  for (FairRates& each : solvers_) each.set_rate(id, rate);
}

void ClassRates::add(DemandId id, const Demand& demand, ClassId of, double seconds) {
  solver(of).add(id, demand, seconds);
  if (solvers_.size() == 1) return;
  entries_.resize(std::max<std::size_t>(entries_.size(), index_of(id) + 1));
  entries_[index_of(id)] = {&demand, of};
  touch(demand, std::nullopt);
}

void ClassRates::remove(DemandId id) {
  if (solvers_.size() == 1) return solvers_.front().remove(id);
  const auto [demand, of] = entries_[index_of(id)];
  solver(of).remove(id);
  touch(*demand, of);
}

void ClassRates::touch(const Demand& demand, std::optional<ClassId> except) {
  for (const ClassId id : by_priority_) {
    for (const LinkLoad& load : demand.loads) {
      if (id != except && !solver(id).users(load.link).empty()) touched_[index_of(id)].push_back(load.link);
    }
  }
}

// What the class would get of the link if it wanted all.
double ClassRates::left_for(ClassId own, LinkId link) const {
  struct Peer {
    double wanted = 0;
    double weight = 0;
  };
  const ClassShare share = shares_[index_of(own)];
  double left = solvers_[index_of(own)].use_of(link).capacity;
  double weights = share.weight;
  std::vector<Peer> peers;
  for (const ClassId id : by_priority_) {
    const ClassShare other = shares_[index_of(id)];
    const FairRates::Use use = solvers_[index_of(id)].use_of(link);
    if (other.priority > share.priority) left -= use.used;
    if (other.priority != share.priority || id == own) continue;
    peers.push_back({use.wants_more ? std::numeric_limits<double>::infinity() : use.used,
                     static_cast<double>(other.weight)});
    weights += other.weight;
  }
  // Those that want less than their share leave the rest to the others.
  std::ranges::sort(peers, {}, [](const Peer& peer) { return peer.wanted / peer.weight; });
  for (const Peer& peer : peers) {
    if (peer.wanted / peer.weight >= left / weights) break;
    left -= peer.wanted;
    weights -= peer.weight;
  }
  return left * share.weight / weights;
}

std::span<const DemandId> ClassRates::update() {
  if (solvers_.size() == 1) return solvers_.front().update();
  changed_.clear();
  const auto has_work = [](const std::vector<LinkId>& links) { return !links.empty(); };
  for (int round = 0; round == 0 || (round < kMostRounds && std::ranges::any_of(touched_, has_work));
       ++round) {
    for (const ClassId id : by_priority_) {
      std::vector<LinkId> links = std::exchange(touched_[index_of(id)], {});
      keep_each_once(links);
      for (const LinkId link : links) solver(id).leave(link, left_for(id, link));
      for (const DemandId demand : solver(id).update()) {
        changed_.push_back(demand);
        touch(*entries_[index_of(demand)].demand, id);
      }
    }
  }
  keep_each_once(changed_);
  return changed_;
}

bool ClassRates::is_crowded(LinkId id) const {
  if (solvers_.size() == 1) return solvers_.front().is_crowded(id);
  FairRates::Use sum;
  for (const FairRates& each : solvers_) {
    sum.capacity = std::max(sum.capacity, each.use_of(id).capacity);
    sum.in_bursts += each.use_of(id).in_bursts;
  }
  return sum.is_crowded();
}

std::span<const FairRates::User> ClassRates::users(LinkId id) const {
  if (solvers_.size() == 1) return solvers_.front().users(id);
  users_.clear();
  for (const FairRates& each : solvers_) std::ranges::copy(each.users(id), std::back_inserter(users_));
  return users_;
}

}  // namespace weft::flow
