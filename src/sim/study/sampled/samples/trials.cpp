#include "sim/study/sampled/samples/trials.h"

#include <cmath>

#include "sim/analysis/fault_impact.h"

namespace weft::study {
namespace {

// Company outlasts a subject that it slows by this much, and no more, as the subject may be stuck for good.
constexpr double kMostSlowdown = 16;
constexpr std::int64_t kMostLaps = 1 << 16;

Bytes effort_of_smallest(const Exchange& exchange) {
  return Bytes::kib(16) * std::max<std::int64_t>(exchange.pairs, 1);
}

std::vector<ExchangeId> all_in(const Trial& trial) {
  std::vector<ExchangeId> all = trial.company;
  all.push_back(trial.subject);
  return all;
}

}  // namespace

// One run.
class Trials::Pack {
 public:
  Pack(Trials& owner, const Circumstances& circumstances)
      : owner_(owner),
        catalogue_(owner.catalogue_),
        circumstances_(circumstances),
        is_taken_(catalogue_.families().size()),
        drills_(owner.layouts_.size()) {}

  bool try_to_add(const Trial& trial, TrialResult& result) {
    const std::vector<ExchangeId> all = all_in(trial);
    if (std::ranges::any_of(all, [&](ExchangeId id) { return is_taken_[index_of(catalogue_[id].family)]; }))
      return false;
    for (const ExchangeId id : all) {
      is_taken_[index_of(catalogue_[id].family)] = true;
      for (const FamilyId rival : catalogue_.family_of(id).rivals) is_taken_[index_of(rival)] = true;
    }
    Entry& entry =
        entries_.emplace_back(Entry{&trial, &result, add_drills(trial.subject, trial.extent, trial)});
    for (const ExchangeId id : trial.company)
      entry.company.push_back(add_drills(id, owner_.extent_of_company(id, trial), trial));
    return true;
  }

  void run() {
    sim::RunOptions options = owner_.options_;
    options.on_progress = {};
    const sim::Setup setup = make_setup();
    const sim::Sample sample = sim::run_sample(setup, options, [this] { return is_enough(); });
    owner_.counters_ += sample.counters;
    ++owner_.runs_;
    if (sample.interrupted) throw SamplingInterrupted();
    for (std::size_t index = 0; index < sample.fault_losses.size(); ++index)
      sim::add_losses(owner_.faults_.toll(circumstances_.outages[index].fault), sample.fault_losses[index]);
    for (const Entry& entry : entries_) {
      read(entry);
      entry.result->timeouts = sample.counters.timeouts;
    }
    for (const sim::Sample::Failure& failure : sample.failures) note_failure(*setup.workload, failure);
  }

 private:
  // The drills of one exchange, by seat.
  struct Span {
    JobId job{};
    std::size_t first = 0;
    std::vector<double> shares;
  };
  struct Entry {
    const Trial* trial = nullptr;
    TrialResult* result = nullptr;
    Span subject;
    std::vector<Span> company;
    std::size_t seats_done = 0;
  };

  Span add_drills(ExchangeId id, const Extent& extent, const Trial& trial) {
    const Family& family = catalogue_.family_of(id);
    const bool is_subject = id == trial.subject;
    std::vector<workload::Drill>& drills = drills_[index_of(family.job)];
    Span span{family.job, drills.size()};
    const double warm_up_share = owner_.first_extent(id).share;
    for (const SiteId site : family.sites) {
      const workload::Abridged part = owner_.abridged(id, site, extent.share);
      span.shares.push_back(part.share);
      drills.push_back({catalogue_.sites()[site].venue, part.collective, extent.laps, trial.start,
                        is_subject ? trial.gap : Time(), is_subject});
      if (!is_subject || !circumstances_.warm_up_at) continue;
      drills.back().warm_up = trial.laps_to_learn > 0 ? owner_.smallest(id, site)
                                                      : owner_.abridged(id, site, warm_up_share).collective;
      drills.back().warm_up_laps = std::max(trial.laps_to_learn, 1U);
      drills.back().warm_up_start = *circumstances_.warm_up_at;
    }
    return span;
  }

  sim::Setup make_setup() {
    sim::Setup setup = owner_.setup_;
    auto work = std::make_shared<workload::Workload>(*setup.workload);
    jobs_.resize(drills_.size());
    for (std::uint32_t job = 0; job < drills_.size(); ++job) {
      if (!owner_.layouts_[job]) continue;
      jobs_[job] = std::make_shared<workload::DrillJob>(*owner_.layouts_[job], std::move(drills_[job]));
      work->replace(JobId{job}, jobs_[job]);
    }
    setup.workload = std::move(work);
    setup.scenario.faults.clear();
    for (const Outage& outage : circumstances_.outages)
      setup.scenario.faults.push_back(owner_.faults_.spec_of(outage));
    setup.faults =
        std::make_shared<fabric::FaultPlan>(setup.scenario.faults, *setup.topology, setup.scenario.seed);
    return setup;
  }

  // Empty until all members have ended all laps.
  std::vector<Time> laps_at(const Entry& entry, std::size_t seat) const {
    const std::vector<workload::Lap> parts = owner_.options_.team->gather_all(
        jobs_[index_of(entry.subject.job)]->laps(entry.subject.first + seat));
    std::vector<workload::Lap> laps(entry.trial->extent.laps);
    for (std::size_t index = 0; index < parts.size(); ++index) laps[index % laps.size()].add(parts[index]);
    const workload::Venue& venue =
        catalogue_.sites()[catalogue_.family_of(entry.trial->subject).sites[seat]].venue;
    if (laps.back().members_ended < owner_.layouts_[index_of(entry.subject.job)]->ranks_at(venue).size())
      return {};
    std::vector<Time> times;
    times.reserve(laps.size());
    for (const workload::Lap& lap : laps) times.push_back(lap.end - lap.start);
    return times;
  }

  bool is_enough() {
    bool all_are_done = true;
    for (Entry& entry : entries_) {
      const std::size_t seats = entry.subject.shares.size();
      if (entry.seats_done == seats) continue;
      while (entry.seats_done < seats && !laps_at(entry, entry.seats_done).empty()) ++entry.seats_done;
      if (entry.seats_done < seats) {
        all_are_done = false;
        continue;
      }
      for (const Span& span : entry.company) {
        for (std::size_t seat = 0; seat < span.shares.size(); ++seat)
          jobs_[index_of(span.job)]->call_off(span.first + seat);
      }
      owner_.effort_spent_ += owner_.effort(*entry.trial);
    }
    if (owner_.options_.on_progress) {
      const double budget = owner_.setup_.scenario.sampling.budget->real() * owner_.setup_.topology->gpus();
      owner_.options_.on_progress(
          {Time(), std::min(owner_.effort_spent_.real() / std::max(budget, 1.0), 1.0), true});
    }
    return all_are_done;
  }

  void read(const Entry& entry) const {
    Reading& reading = entry.result->reading;
    reading.extent = {std::ranges::max(entry.subject.shares), entry.trial->extent.laps};
    for (std::size_t seat = 0; seat < entry.subject.shares.size(); ++seat)
      reading.seats.push_back({entry.subject.shares[seat], laps_at(entry, seat)});
  }

  void note_failure(const workload::Workload& work, const sim::Sample::Failure& failure) const {
    const JobId job = work.connection(failure.connection).job;
    const workload::Pipe& pipe =
        owner_.layouts_[index_of(job)]->pipe(pipe_of(work.local_id(failure.connection)));
    const FamilyId family =
        catalogue_.place_of(catalogue_.sites().find({job, venue_of(pipe.name)}).value()).family;
    for (const Entry& entry : entries_) {
      if (catalogue_[entry.trial->subject].family != family) continue;
      entry.result->failed_at = std::min(entry.result->failed_at.value_or(failure.at), failure.at);
    }
  }

  Trials& owner_;
  const Catalogue& catalogue_;
  const Circumstances& circumstances_;
  std::vector<bool> is_taken_;                        // by family
  std::vector<std::vector<workload::Drill>> drills_;  // by job
  std::vector<std::shared_ptr<workload::DrillJob>> jobs_;
  std::vector<Entry> entries_;
};

Trials::Trials(const sim::Setup& setup, const Catalogue& catalogue, FaultList& faults,
               sim::RunOptions options)
    : setup_(setup), catalogue_(catalogue), faults_(faults), options_(std::move(options)) {
  for (std::uint32_t job = 0; job < setup.workload->job_count(); ++job) {
    const workload::Layout* layout = setup.workload->job(JobId{job}).layout();
    layouts_.push_back(layout != nullptr ? std::optional(*layout) : std::nullopt);
  }
}

workload::Abridged Trials::abridged(ExchangeId id, SiteId site, double share) const {
  const workload::Collective& whole = catalogue_[id].collective;
  if (share >= 1) return {whole};
  const auto& [job, venue] = catalogue_.sites()[site];
  const workload::Layout& layout = *layouts_[index_of(job)];
  if (!venue.is_pair()) return abridge(whole, layout.group(venue.group), layout.tuning(), share);
  return {{whole.kind, whole.size.scaled(share)}, share};
}

workload::Collective Trials::smallest(ExchangeId id, SiteId site) const {
  const workload::Collective& whole = catalogue_[id].collective;
  const auto& [job, venue] = catalogue_.sites()[site];
  const workload::Layout& layout = *layouts_[index_of(job)];
  if (!venue.is_pair()) return smallest_like(whole, layout.group(venue.group), layout.tuning());
  return {whole.kind, std::min(whole.size, setup_.scenario.transport.mtu)};
}

// An MRC connection finds a dead EV only by trying it, and one that carries clear-to-send tries one a
// lap. A job that runs the exchange only a few times never gets that far.
std::uint32_t Trials::laps_to_learn(ExchangeId id) const {
  constexpr std::int64_t kLapsForEachLearnt = 16;
  const sim::Scenario& scenario = setup_.scenario;
  if (scenario.transport.kind != sim::TransportKind::kMrc) return 0;
  const std::int64_t laps =
      std::min<std::int64_t>(*scenario.transport.evs, catalogue_[id].useful_laps / kLapsForEachLearnt);
  return laps > 1 ? static_cast<std::uint32_t>(laps) : 0;
}

// A share that is nearly all is not worth the extrapolation.
double Trials::actual_share(ExchangeId id, double share) const {
  constexpr double kNearlyAll = 0.7;
  const double actual = abridged(id, catalogue_.family_of(id).sites.front(), share).share;
  return actual > kNearlyAll ? 1 : actual;
}

Extent Trials::first_extent(ExchangeId id) const {
  const double shortest = setup_.scenario.sampling.shortest;
  return {actual_share(id, shortest / std::max(catalogue_[id].length, shortest))};
}

Extent Trials::next_extent(ExchangeId id, const Extent& last) const {
  if (last.share < 1) return {actual_share(id, last.share * 2)};
  return {1, static_cast<std::uint32_t>(
                 std::min({std::int64_t{last.laps} * 2, catalogue_[id].useful_laps, kMostLaps}))};
}

// Its laps are longer than the subject's where they can be, so that their pauses do not relieve the subject.
Extent Trials::extent_of_company(ExchangeId id, const Trial& trial) const {
  const double least = setup_.scenario.sampling.shortest;
  const Exchange& subject = catalogue_[trial.subject];
  const double needed =
      (std::max(subject.length * trial.extent.share, least) + ratio(trial.gap, setup_.round_trip)) *
      trial.extent.laps;
  const double own = std::max(catalogue_[id].length, 1.0);
  const double share = actual_share(id, std::min(2 * needed / own, 1.0));
  return {share, static_cast<std::uint32_t>(
                     std::min(std::ceil(kMostSlowdown * needed / (own * share)), double{kMostLaps}))};
}

Bytes Trials::effort(const Trial& trial) const {
  const Exchange& subject = catalogue_[trial.subject];
  const double length = std::max(subject.length * trial.extent.share, 1.0) * trial.extent.laps;
  const double busy = length * static_cast<double>(trial.company.size() + 1) +
                      ratio(trial.gap, setup_.round_trip) * (trial.extent.laps - 1);
  Bytes sum =
      subject.effort.scaled(trial.extent.amount()) + effort_of_smallest(subject) * trial.laps_to_learn;
  for (const ExchangeId id : trial.company)
    sum += catalogue_[id].effort.scaled(busy / std::max(catalogue_[id].length, 1.0));
  return sum;
}

std::vector<TrialResult> Trials::run(std::span<const Trial> trials, const Circumstances& circumstances) {
  std::vector<TrialResult> results(trials.size());
  std::vector<bool> is_done(trials.size());
  for (std::size_t first = 0; first < trials.size(); ++first) {
    if (is_done[first]) continue;
    Pack pack(*this, circumstances);
    for (std::size_t index = first; index < trials.size(); ++index) {
      if (!is_done[index]) is_done[index] = pack.try_to_add(trials[index], results[index]);
    }
    pack.run();
  }
  return results;
}

}  // namespace weft::study
