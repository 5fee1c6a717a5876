#include "sim/study/sampled/sampler.h"

#include <cmath>
#include <limits>

#include "sim/analysis/fault_impact.h"
#include "sim/scenario/transport_traits.h"

namespace weft::study {
namespace {

using flow::Phase;
using flow::PhaseUse;

// A step has many phases, so each may add only a small part of the tolerance.
constexpr double kNoticeableShareOfTolerance = 0.1;
// New times bring new phases to light, so the jobs are composed again after each round.
constexpr int kRounds = 3;
constexpr std::size_t kMostOnsetsInRound = 8;
// A controller can keep one rate for a while and then leave it, so two short samples that agree say little.
constexpr std::int64_t kRoundTripsToSettleContended = 200;
constexpr std::int64_t kRoundTripsToSettleAlone = 20;
// A sample in which lost packets could make more of a difference than this says less than the model does.
constexpr double kMostChance = 0.25;
// What a longer sample may cost for each tolerance of doubt about the step that it could remove: some
// seconds.
constexpr Bytes kEffortForOneTolerance = Bytes::gib(16);

Time longest_of(const PhaseUse& use) {
  return std::ranges::max(use.measured, {}, &PhaseUse::Running::duration).duration;
}

// Routing has converged round a fault that lasts, as it has round one that was there from the start.
fabric::FaultSpec from_the_start(const fabric::ResolvedFault& fault) {
  fabric::FaultSpec spec = flow::with_listed_links(fault);
  spec.at = Time();
  spec.until.reset();
  return spec;
}

flow::Correction correction_from(const Sample& sample, const std::vector<Time>& on_packets,
                                 const SampleTimes& fair) {
  flow::Correction correction{.amount = sample.amount(),
                              .never_finishes = std::ranges::max(on_packets) == Time::never()};
  for (std::size_t entry = 0; entry < sample.measured; ++entry)
    correction.factors.push_back(ratio(on_packets[entry], fair.by_entry[entry]));
  // The draw of lost packets is no property of a site.
  if (fair.chance > Time()) correction.factors.assign(sample.measured, correction.mean());
  for (std::size_t entry = 0; entry < sample.measured; ++entry)
    correction.by_lane[sample.entries[entry].site.lane] = correction.factors[entry];
  return correction;
}

}  // namespace

Sampler::Sampler(const sim::Setup& setup, const sim::RunOptions& options)
    : setup_(setup),
      // The members of a team must stop at the same point, which only a sample can agree on.
      interrupt_(options.team->size() == 1 ? options.interrupt : nullptr),
      sites_(setup),
      runner_(setup, options),
      fault_losses_(setup.faults->faults().size()) {}

flow::Composition Sampler::compose(const flow::Request& request) {
  return flow::compose(sites_, corrections_, request, interrupt_);
}

flow::Composition Sampler::answer(const flow::Request& request) {
  for (int round = 0;; ++round) {
    flow::Composition composition = compose(request);
    if (setup_.scenario.fidelity == sim::Fidelity::kFlow || round == kRounds) return composition;
    const bool met_phases = sample_phases(request, composition);
    if (!sample_onsets(request, composition) && !met_phases) return composition;
  }
}

double Sampler::uncertainty_of(const Phase& phase, const PhaseUse& use) const {
  const auto own = corrections_.phases.find(phase);
  return own != corrections_.phases.end() ? own->second.uncertainty : use.uncertainty;
}

// Fair rates vouch for a phase that meets no contention, unless it is most of the step. But what a fault
// costs is a difference of two times, which must both come from packets.
bool Sampler::is_unsettled(const Phase& phase, const PhaseUse& use) const {
  if (setup_.scenario.fidelity == sim::Fidelity::kFlow || use.measured.empty()) return false;
  const double tolerance = setup_.scenario.sampling.tolerance;
  // One sample shows whether traffic that hides behind compute stays there.
  if (use.doubt_of_job <= tolerance / 2 && phase.faults == 0 && corrections_.phases.contains(phase))
    return false;
  const bool has_faults = !setup_.faults->faults().empty() || setup_.scenario.operations.duration;
  const double uncertainty = uncertainty_of(phase, use);
  return uncertainty > tolerance &&
         uncertainty * use.weight >
             tolerance * (use.is_contended || has_faults ? kNoticeableShareOfTolerance : 1);
}

Time Sampler::time_to_settle(const PhaseUse& use) const {
  return setup_.round_trip * (use.is_contended ? kRoundTripsToSettleContended : kRoundTripsToSettleAlone);
}

// Rivals last somewhat longer than what is measured. They run through its gaps, which would only cost time.
Sample Sampler::plan(const PhaseUse& use, double amount, const flow::Request& request, Time period) {
  constexpr double kRivalsLonger = 1.25;
  Sample sample{.measured = use.measured.size()};
  Time length;
  for (const auto& [site, duration] : use.measured) {
    const Sample::Entry& entry = sample.entries.emplace_back(entry_for(sites_, *site, amount));
    length = std::max(length, duration.scaled(entry.share * entry.iterations));
  }
  const flow::ExchangeId own = use.measured.front().site->exchange;
  if (std::ranges::all_of(use.rivals,
                          [&](const PhaseUse::Running& each) { return each.site->exchange == own; }))
    sample.gap = std::max(period - longest_of(use), Time());
  for (const auto& [site, duration] : use.rivals)
    sample.entries.push_back(
        entry_for(sites_, *site,
                  site->exchange == own && amount < 1 ? amount : kRivalsLonger * ratio(length, duration)));
  for (const fabric::FaultIndex fault : use.faults)
    sample.faults.push_back(from_the_start(request.faults->faults()[index_of(fault)]));
  // A connection finds a dead EV only by trying it, and one that carries clear-to-send tries one in each
  // iteration.
  const sim::TransportSettings& transport = setup_.scenario.transport;
  if (sim::nics_avoid_faults(setup_.scenario) &&
      std::ranges::any_of(sample.faults, fabric::causes_outage, &fabric::FaultSpec::kind)) {
    sample.learning_iterations = std::min(*transport.evs, 64U);
    sample.start = (transport.tail_wait * 2 + setup_.round_trip * 20) * sample.learning_iterations;
  }
  return sample;
}

Sampler::Repeats Sampler::repeats_of(const Phase& phase, const flow::Request& request,
                                     const flow::Composition& composition) const {
  const PhaseUse& use = composition.phases.at(phase);
  const std::size_t job = index_of(sites_[phase.exchange].job);
  const auto times_run = static_cast<double>(composition.times_run(sites_, phase.exchange, request));
  Repeats repeats{
      setup_.scenario.operations.duration ? std::numeric_limits<double>::max() : times_run,
      (composition.jobs[job].end.value_or(composition.end) - request.jobs[job].start).scaled(1 / times_run)};
  // Without its gaps, a long series of an operation that mostly rests would show a state that it never
  // reaches.
  if (phase.rival && phase.rival != phase.exchange && longest_of(use) < repeats.period / 2)
    repeats.most = std::min(repeats.most, std::ceil(ratio(time_to_settle(use), longest_of(use))));
  return repeats;
}

double Sampler::first_amount(const PhaseUse& use) const {
  const Bytes bdp = setup_.scenario.cluster.nic_rate.bytes_in(setup_.round_trip);
  const double share =
      setup_.scenario.sampling.shortest * bdp.real() / use.measured.front().site->healthy.demand.largest_flow;
  return std::max(std::min(share, 1.0), ratio(time_to_settle(use) / 4, longest_of(use)));
}

bool Sampler::can_afford(const Sample& sample, const Phase& phase, const PhaseUse& use) {
  const sim::SamplingSettings& sampling = setup_.scenario.sampling;
  const bool is_first = !corrections_.phases.contains(phase);
  const double tolerances = uncertainty_of(phase, use) * use.weight / sampling.tolerance;
  if (!is_first && sample.effort().real() > kEffortForOneTolerance.real() * tolerances) return false;
  // A first sample is seldom the last, and each is twice the one before.
  check_effort(sample.effort() * (is_first ? 1 + 2 + 4 : 1));
  return (spent_[phase.faults] + sample.effort()).real() <= sampling.budget->real() * setup_.topology->gpus();
}

// Takes the phase's next sample. False if it would be no longer than the last, or costs too much.
bool Sampler::lengthen(const Phase& phase, const flow::Request& request,
                       const flow::Composition& composition) {
  const PhaseUse& use = composition.phases.at(phase);
  const Repeats repeats = repeats_of(phase, request, composition);
  const auto known = corrections_.phases.find(phase);
  const bool is_first = known == corrections_.phases.end();
  Series& series = series_[phase];
  if (series.amount == 0) series.amount = first_amount(use);
  for (double tried = is_first ? 0 : known->second.amount;; series.amount *= 2) {
    const Sample sample = plan(use, std::min(series.amount, repeats.most), request, repeats.period);
    const double amount = sample.amount();
    // The least that a collective can be shortened to may be more than twice what was asked for.
    series.amount = std::max(series.amount, amount);
    if (amount <= tried && (amount >= 1 || series.amount >= 2)) return false;
    if (amount <= std::exchange(tried, amount)) continue;
    if (!can_afford(sample, phase, use)) return false;
    const SampleTimes fair = at_fair_rates(sites_, sample);
    const Time fair_time = std::ranges::max(fair.by_entry);
    if (fair_time == Time::never()) return false;
    const double chance = ratio(fair.chance, fair_time);
    if (chance > kMostChance) continue;

    spent_[phase.faults] += sample.effort();
    flow::Correction correction = correction_from(sample, run(sample, request, use.faults), fair);
    const double change = is_first ? use.uncertainty : std::abs(known->second.mean() / correction.mean() - 1);
    const Time lasted = fair_time + sample.gap * (sample.entries.front().iterations - 1);
    const double unseen = use.uncertainty * std::max(1 - ratio(lasted, time_to_settle(use)), 0.0);
    const bool is_complete = amount >= repeats.most || correction.never_finishes;
    correction.uncertainty =
        std::max(is_complete ? 0 : std::max({change, series.change / 4, unseen}), chance);
    series.change = change;
    series.amount *= 2;
    corrections_.phases[phase] = std::move(correction);
    return true;
  }
}

// The phase that leaves the step most uncertain is doubled first.
bool Sampler::sample_phases(const flow::Request& request, const flow::Composition& composition) {
  const auto doubt = [&](const Phase& phase) {
    const PhaseUse& use = composition.phases.at(phase);
    return uncertainty_of(phase, use) * use.weight;
  };
  const auto is_done = [&](const Phase& phase) {
    return series_[phase].is_exhausted || !is_unsettled(phase, composition.phases.at(phase));
  };
  std::vector<Phase> open;
  for (const auto& [phase, use] : composition.phases) {
    if (!is_done(phase)) open.push_back(phase);
  }
  std::ranges::stable_sort(open, std::greater(), doubt);
  // Every sample builds the whole fabric, however little of it is used.
  open.resize(std::min(open.size(), std::clamp<std::size_t>(32'768 / setup_.topology->gpus(), 8, 64)));
  bool any = false;
  for (; !open.empty(); std::erase_if(open, is_done)) {
    const Phase phase = std::ranges::max(open, {}, doubt);
    const bool is_longer = lengthen(phase, request, composition);
    series_[phase].is_exhausted = !is_longer;
    any |= is_longer;
  }
  return any;
}

// An onset is sampled at its true time and with the true faults, as idle time costs nothing.
bool Sampler::sample_onsets(const flow::Request& request, const flow::Composition& composition) {
  constexpr std::size_t kMostTransfers = 256;
  constexpr std::int64_t kRoundTripsInSample = 60;
  // A connection that chooses its paths keeps trying at a high rate while it has none.
  const Time longest_outage =
      sim::traits_of(setup_.scenario.transport.kind).chooses_paths ? Time::ms(100) : Time::never();
  std::vector<fabric::FaultIndex> faults(request.faults->faults().size());
  for (std::uint32_t index = 0; index < faults.size(); ++index) faults[index] = fabric::FaultIndex{index};
  std::size_t taken = 0;
  for (const auto& [onset, use] : composition.traffic.onsets) {
    if (taken == kMostOnsetsInRound) break;
    if (use.whole_again - use.first_loss > longest_outage || !onsets_.insert(onset).second) continue;
    Sample sample;
    const Time length = setup_.round_trip * kRoundTripsInSample;
    for (std::size_t index = 0, transfers = 0; index < use.sites.size() && transfers < kMostTransfers;
         ++index) {
      const flow::Site& site = *use.sites[index];
      sample.entries.push_back(entry_for(sites_, site, std::min(ratio(length, site.alone), 1.0)));
      transfers += site.transfers.size();
    }
    sample.measured = sample.entries.size();
    check_effort(sample.effort() * 2);
    const Time healthy = std::ranges::max(run(sample, request, {}));
    if (healthy == Time::never()) continue;
    sample.start = std::max(use.begun, use.first_loss - healthy / 2);
    for (const fabric::ResolvedFault& fault : request.faults->faults())
      sample.faults.push_back(flow::with_listed_links(fault));
    const Time time = std::ranges::max(run(sample, request, faults));
    ++taken;
    // The outage lasts until its paths are whole, even if a short sample got through.
    const Time recovery = use.first_loss + (time - healthy) - use.whole_again;
    const bool was_brief = use.whole_again - use.first_loss < healthy;
    if (time < Time::never() && (recovery >= Time() || was_brief))
      corrections_.recoveries[onset] = std::max(recovery, Time());
  }
  return taken > 0;
}

void Sampler::check_effort(Bytes more) const {
  if (most_effort_ && spent_in_all_ + more >= *most_effort_) throw SamplesTooCostly();
}

std::vector<Time> Sampler::run(const Sample& sample, const flow::Request& request,
                               std::span<const fabric::FaultIndex> faults) {
  spent_in_all_ += sample.effort();
  SampleRunner::Outcome outcome = runner_.run(sample);
  for (std::size_t index = 0; request.faults == setup_.faults && index < faults.size(); ++index)
    sim::add_losses(fault_losses_[index_of(faults[index])], outcome.fault_losses[index]);
  return std::move(outcome.times);
}

}  // namespace weft::study
