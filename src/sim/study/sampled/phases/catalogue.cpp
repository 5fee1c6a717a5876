#include "sim/study/sampled/phases/catalogue.h"

#include <limits>
#include <map>
#include <tuple>

#include "workload/library/schedule.h"

namespace weft::study {
namespace {

// The scale-up network moves whole pieces, and not packets.
constexpr std::int64_t kScaleUpBytesPerNicByte = 100;

// A piece, its clear-to-send and their acknowledgements take as long to simulate as so much payload.
constexpr Bytes kEffortOfPiece = Bytes::kib(16);

// The mean of the first that a member sends.
Bytes typical_piece(const workload::Layout& layout, const workload::Venue& venue,
                    const workload::Collective& collective) {
  constexpr std::int64_t kEnough = 1000;
  if (venue.is_pair()) return Bytes::mib(1);
  Bytes sum;
  std::int64_t pieces = 0;
  const auto schedule = make_schedule(collective, layout.group(venue.group), layout.tuning());
  for (workload::Strand& strand : schedule->strands(0)) {
    for (const workload::Step* step = strand.steps.next(); step != nullptr && pieces < kEnough;
         step = strand.steps.next()) {
      if (step->piece.length == Bytes()) continue;
      sum += step->piece.length;
      ++pieces;
    }
  }
  return pieces == 0 ? Bytes(1) : sum / pieces;
}

bool do_the_same(const Repertoire& one, const Repertoire& other) {
  return std::ranges::equal(one.items, other.items, [](const Repertoire::Item& a, const Repertoire::Item& b) {
    return a.collective == b.collective && a.times == b.times;
  });
}

// By sender and receiver.
std::map<std::pair<GpuId, GpuId>, Bytes> traffic_at(const workload::Layout& layout,
                                                    const workload::Venue& venue,
                                                    const workload::Collective& collective) {
  if (venue.is_pair()) return {{{layout.gpu_of(venue.from), layout.gpu_of(venue.to)}, collective.size}};
  std::map<std::pair<GpuId, GpuId>, Bytes> traffic;
  const workload::Group& group = layout.group(venue.group);
  const auto gpu = [&](workload::Member member) {
    return layout.gpu_of(layout.rank_of(venue.group, member));
  };
  const auto schedule = make_schedule(collective, group, layout.tuning());
  for (workload::Member member = 0; member < group.size(); ++member) {
    for (const workload::Outflow& out : schedule->outflows(member))
      traffic[{gpu(member), gpu(out.to)}] += out.bytes;
  }
  return traffic;
}

}  // namespace

Catalogue::Catalogue(const sim::Setup& setup) : sites_(*setup.workload), parts_(*setup.topology) {
  form_families(setup);
  find_rivals(*setup.workload);
  for (Exchange& exchange : exchanges_) weigh(setup, exchange);
}

ExchangeId Catalogue::exchange_at(SiteId site, const workload::Collective& collective) const {
  const std::vector<ExchangeId>& known = (*this)[place_of(site).family].exchanges;
  const auto found =
      std::ranges::find(known, collective, [&](ExchangeId id) { return (*this)[id].collective; });
  ensure(found != known.end(), "a step does only what its rehearsal did");
  return *found;
}

void Catalogue::form_families(const sim::Setup& setup) {
  const std::vector<Repertoire> repertoires = rehearse(setup, sites_);
  std::map<std::tuple<JobId, bool, std::int64_t>, std::vector<FamilyId>> by_start;
  for (std::uint32_t index = 0; index < sites_.size(); ++index) {
    const Site& site = sites_[SiteId{index}];
    const Repertoire& repertoire = repertoires[index];
    std::vector<FamilyId>& alike = by_start[{site.job, site.venue.is_pair(), repertoire.first_start.in_ps()}];
    auto found = std::ranges::find_if(alike, [&](FamilyId id) {
      return do_the_same(repertoire, repertoires[index_of((*this)[id].sites.front())]);
    });
    if (found == alike.end()) {
      found = alike.insert(found, FamilyId{static_cast<std::uint32_t>(families_.size())});
      add_family(setup, site.job, repertoire);
    }
    std::vector<SiteId>& members = families_[index_of(*found)].sites;
    places_.push_back({*found, static_cast<std::uint32_t>(members.size())});
    members.push_back(SiteId{index});
  }
}

void Catalogue::add_family(const sim::Setup& setup, JobId job, const Repertoire& repertoire) {
  const FamilyId id{static_cast<std::uint32_t>(families_.size())};
  Family& family = families_.emplace_back(Family{job});
  for (const Repertoire::Item& item : repertoire.items) {
    family.exchanges.push_back(ExchangeId{static_cast<std::uint32_t>(exchanges_.size())});
    const std::int64_t repeats = item.times * steps_of(setup.scenario.jobs[index_of(job)]);
    const std::int64_t useful =
        setup.scenario.operations.duration ? std::numeric_limits<std::int64_t>::max() : repeats;
    exchanges_.push_back({id, item.collective, item.purpose, repeats, useful, item.gap,
                          nominal_time(setup, job, item.collective)});
  }
}

void Catalogue::find_rivals(const workload::Workload& work) {
  for (std::uint32_t job = 0; job < work.job_count(); ++job) {
    const workload::Layout* layout = work.job(JobId{job}).layout();
    if (layout == nullptr) continue;
    for (const workload::Pipe& pipe : layout->pipes()) {
      const SiteId site = sites_.find({JobId{job}, venue_of(pipe.name)}).value();
      parts_.add_path({layout->gpu_of(pipe.name.from), layout->gpu_of(pipe.name.to), pipe.scale_up},
                      families_[index_of(place_of(site).family)].parts);
    }
  }
  for (Family& family : families_) tidy(family.parts);
  for (std::uint32_t one = 0; one < families_.size(); ++one) {
    for (std::uint32_t other = 0; other < one; ++other) {
      if (!overlap(families_[one].parts, families_[other].parts)) continue;
      families_[one].rivals.push_back(FamilyId{other});
      families_[other].rivals.push_back(FamilyId{one});
    }
  }
}

void Catalogue::weigh(const sim::Setup& setup, Exchange& exchange) const {
  const topology::ClusterSettings& cluster = setup.scenario.cluster;
  const Family& family = (*this)[exchange.family];
  const workload::Layout& layout = *setup.workload->job(family.job).layout();
  const Bytes piece = typical_piece(layout, sites_[family.sites.front()].venue, exchange.collective);
  for (const SiteId site : family.sites) {
    Bytes& payload = exchange.payload.emplace_back();
    for (const auto& [pair, size] : traffic_at(layout, sites_[site].venue, exchange.collective)) {
      const bool is_near = cluster.domain_of(pair.first) == cluster.domain_of(pair.second);
      const Rate rate = is_near ? cluster.scale_up_rate : setup.topology->nic_rate(pair.first);
      payload += size;
      ++exchange.pairs;
      exchange.effort += kEffortOfPiece * (size / piece);
      exchange.effort +=
          std::max(is_near ? size / kScaleUpBytesPerNicByte : size, setup.scenario.transport.mtu);
      exchange.length = std::max(exchange.length, ratio(rate.time_for(size), setup.round_trip));
    }
  }
}

}  // namespace weft::study
