#include "sim/analysis/bottleneck.h"

#include <algorithm>

#include "core/text/text.h"
#include "network/congestion/controller.h"
#include "sim/analysis/fault_impact.h"
#include "sim/analysis/link_causes.h"
#include "sim/analysis/roce_notes.h"
#include "workload/jobs/workload.h"

namespace weft::sim {
namespace {

constexpr double kLargePart = 0.25;  // of the time, or of the packets
constexpr double kLeastFactor = 1.1;
constexpr double kHiddenTraffic = 0.1;
constexpr double kFewResends = 0.001;  // of the data packets

Finding off_the_network(const Evidence& run) {
  const JobResult& last = run.last_job();
  if (Finding straggler = straggler_verdict(last, run.setup)) return straggler;
  if (last.time && run.compute() > Time() && last.gpu_time->exposed() <= last.time->scaled(kHiddenTraffic)) {
    return explain(Cause::kCompute, "Compute-bound: the GPUs waited for traffic for only {} of the time.",
                   percent(last.gpu_time->exposed(), *last.time));
  }
  if (last.time && last.request_latency && last.ideal > last.time->scaled(1 - kHiddenTraffic)) {
    return explain(Cause::kUnclear,
                   "The requests' arrivals set the time, so judge the fabric by their latency: {:.1f} us in "
                   "the median, and {:.1f} us at the 99th percentile.",
                   last.request_latency->p50.in_us(), last.request_latency->p99.in_us());
  }
  const Time whole = last.time.value_or(run.result.time);
  const Time waiting = run.compute() > Time() ? last.gpu_time->exposed() : whole;
  // Its NICs are idle too while a job waits for a SHARP tree that has lost a link.
  if (const auto worst = run.worst_fault();
      worst && !last.time && !run.setup.workload->sharp_trees().empty()) {
    return explain(Cause::kFault, "SHARP's trees do not route round a fault, and {} destroyed {}.",
                   run.fault(*worst), counted(run.result.faults[*worst].packets_lost, "packet"));
  }
  if (last.scale_up_bytes > last.bytes / 2 && run.traffic.span < waiting / 2) {
    return explain(
        Cause::kScaleUp,
        "Limited by the scale-up network: it carried {:.0f}% of the payload, and the NICs were in use "
        "for {} of the time.",
        ratio(last.scale_up_bytes, last.bytes) * 100, percent(run.traffic.span, whole));
  }
  if (run.traffic.span == Time()) return explain(Cause::kUnclear, "No transfer used the NICs.");
  return std::nullopt;
}

Finding timeouts(const Evidence& run) {
  if (run.counters.timeouts == 0) return std::nullopt;
  // Nothing arrives either while a very slow link is sending one packet.
  const std::optional<LinkResult>& link = run.survey.summary.busiest;
  const Time idle = std::min(run.traffic.silent, run.traffic.span - (link ? run.busy_time(*link) : Time()));
  if (idle - run.compute() - run.setup.round_trip < run.traffic.span.scaled(kLargePart)) return std::nullopt;
  return explain(Cause::kTimeouts, "Waiting on timeouts: nothing arrived for {} of the time, with {}{}.",
                 run.share(run.traffic.silent), counted(run.counters.timeouts, "timeout"),
                 run.after_losses());
}

Finding go_back_n(const Evidence& run) {
  if (run.counters.discarded == 0 || static_cast<double>(run.counters.retransmits) <
                                         static_cast<double>(run.counters.data_packets) * kLargePart)
    return std::nullopt;
  return explain(
      Cause::kGoBackN,
      "Go-back-N resending: receivers discarded {} out of order, and {} went again for {} sent once{}.",
      counted(run.counters.discarded, "packet"), grouped(run.counters.retransmits),
      grouped(run.counters.data_packets), run.after_losses());
}

Finding nic(const Evidence& run) {
  const Time needed = run.traffic.needed();
  if (needed < run.setup.round_trip || needed < (run.traffic.span - run.setup.round_trip).scaled(kSaturated))
    return std::nullopt;
  const bool receiving = run.traffic.receiver.needed > run.traffic.sender.needed;
  const std::string nic = run.name(node_of((receiving ? run.traffic.receiver : run.traffic.sender).gpu));
  if (run.traffic.senders_to_receiver > 1 && needed > run.traffic.sender.needed.scaled(kClearlyMore)) {
    return explain(Cause::kIncast,
                   "Incast at {}: the payload of {} senders filled its NIC for {} of the time.", nic,
                   grouped(run.traffic.senders_to_receiver), run.share(needed));
  }
  return explain(Cause::kNic, "NIC-limited: {} was {} payload at its full rate for {} of the time.", nic,
                 receiving ? "receiving" : "sending", run.share(needed));
}

Finding early_timers(const Evidence& run) {
  const std::uint64_t resends = needless_resends(run.counters);
  if (resends == 0 ||
      static_cast<double>(resends) < static_cast<double>(run.counters.data_packets) * kLargePart)
    return std::nullopt;
  return explain(Cause::kTimeouts,
                 "Timers that expire too soon: no packet was lost, yet {} went again for {} sent once.",
                 grouped(resends), grouped(run.counters.data_packets));
}

Finding losses(const Evidence& run) {
  const std::optional<std::size_t> worst = run.worst_fault();
  const bool few = static_cast<double>(run.counters.retransmits) <
                   static_cast<double>(run.counters.data_packets) * kFewResends;
  // A training step has so much else to wait for that resends count only by the time that they took.
  const std::optional<TransferTime>& time = run.last_job().transfer_time;
  const bool cheap =
      run.compute() > Time() && time && time->retransmission < time->total().scaled(kHiddenTraffic);
  if (!worst || ((few || cheap) && run.counters.timeouts == 0)) return std::nullopt;
  // Then congestion, and not the fault, caused most of the resends.
  if (run.counters.trims > run.counters.fault_drops + run.counters.corrupt_drops) return std::nullopt;
  return explain(Cause::kFault, "Losses to a fault: {} destroyed {}, and {} sent again.", run.fault(*worst),
                 counted(run.result.faults[*worst].packets_lost, "packet"),
                 counted(run.counters.retransmits, "was", "were"));
}

Finding pauses(const Evidence& run) {
  const std::optional<LinkResult>& link = run.survey.summary.most_paused;
  if (!link || link->paused < run.traffic.span.scaled(kLargePart)) return std::nullopt;
  return explain(Cause::kPauses, "Pauses spreading: flow control held {} for {} of the time, while {}.",
                 run.name(*link), run.share(link->paused), run.busiest_link());
}

std::string where_transfers_waited(const JobResult& job) {
  if (!job.transfer_time) return "";
  const TransferTime& time = *job.transfer_time;
  const auto [part, words] = std::ranges::max({std::pair{time.host, "waiting in its NIC"},
                                               {time.queueing, "in queues"},
                                               {time.retransmission, "on resends"}},
                                              {}, [](const auto& each) { return each.first; });
  return fmt::format(" The mean transfer took {:.1f} us, {} of it {}.", time.total().in_us(),
                     percent(part, time.total()), words);
}

// Links are idle while such a job computes, so their load is no sign of a fault in the fabric.
Finding exposed_traffic(const Evidence& run) {
  using workload::Purpose;
  const JobResult& last = run.last_job();
  if (!last.time || run.compute() <= last.time->scaled(kHiddenTraffic)) return std::nullopt;
  const workload::GpuTime& time = *last.gpu_time;
  const Purpose most =
      std::ranges::max(workload::kParallelisms, {}, [&](Purpose each) { return time[each]; });
  if (time[Purpose::kCheckpoint] > time[most]) {
    return explain(Cause::kExposedTraffic,
                   "Exposed traffic: the GPUs waited for {} of the job's time, and for {} for checkpoints.",
                   percent(time.exposed(), *last.time), percent(time[Purpose::kCheckpoint], *last.time));
  }
  const JobId id{static_cast<std::uint32_t>(&last - run.result.jobs.data())};
  if (time[most] > time.exposed() / 2 && !run.setup.workload->job(id).layout()->uses_nics(most)) {
    return explain(Cause::kScaleUp, "Job {} waits for the scale-up network for {} of its time, for {}.",
                   in_quotes(last.name), percent(time[most], *last.time), traffic_of(most));
  }
  const std::string words = time[most] > time[Purpose::kOther] ? ", most of all for " + traffic_of(most) : "";
  return explain(Cause::kExposedTraffic, "Exposed traffic: the GPUs waited for {} of the job's time{}.{}",
                 percent(time.exposed(), *last.time), words, where_transfers_waited(last));
}

// Transfers that are short against the round trip, and that little else delayed.
Finding latency(const Evidence& run) {
  const Time round_trip = run.setup.round_trip;
  // The flows of a collective or a trace are whole connections.
  if (const JobResult& last = run.last_job(); last.gpu_time && last.transfer_time) {
    const Time mean = last.transfer_time->total();
    if (mean > round_trip * 2) return std::nullopt;
    return explain(Cause::kLatency,
                   "Latency-bound: the mean transfer took {:.2f} us, with round trips of up to {:.2f} us.",
                   mean.in_us(), round_trip.in_us());
  }
  if (run.traffic.mean_ideal > round_trip * 2 ||
      run.traffic.mean_time > (run.traffic.mean_ideal + round_trip) * 2)
    return std::nullopt;
  return explain(
      Cause::kLatency,
      "Latency-bound: the mean transfer has {:.2f} us of payload and took {:.2f} us, with round trips of "
      "up to {:.2f} us{}.",
      run.traffic.mean_ideal.in_us(), run.traffic.mean_time.in_us(), round_trip.in_us(), run.first_grant());
}

// No link was full, and the network pushed back on hardly any packet.
Finding library(const Evidence& run) {
  constexpr double kFewSignals = 0.01;
  const std::optional<CollectiveResult>& collective = run.last_job().collective;
  const auto signals = static_cast<double>(run.counters.ecn_marks + run.counters.trims + run.counters.drops);
  if (!collective || !collective->choice ||
      signals > kFewSignals * static_cast<double>(run.counters.data_packets))
    return std::nullopt;
  return explain(
      Cause::kLibrary,
      "Held back by the library, which ran it on {}: the busiest NIC needed {} of the time, and {}.",
      counted(collective->choice->channels, "channel"), run.share(run.traffic.needed()), run.busiest_link());
}

Finding congestion_control(const Evidence& run) {
  const std::uint64_t signals = run.counters.ecn_marks + run.counters.trims;
  if (signals == 0 || run.setup.scenario.transport.congestion_control == congestion::kNone ||
      run.busy_time(*run.survey.summary.busiest) >= run.traffic.span.scaled(kSaturated))
    return std::nullopt;
  return explain(Cause::kCongestionControl,
                 "Congestion control held back an idle fabric: after {} marked or trimmed, {}.",
                 counted(signals, "packet was", "packets were"), run.busiest_link());
}

// What the transfers waited for while even the busiest link was `idle`.
Bottleneck idle_links(const Evidence& run, const JobResult& job, Time idle) {
  const TransferTime& time = *job.transfer_time;
  const bool scheduled = run.result.scheduling.has_value();
  // A request and its grant take about as long as the data and its acknowledgement.
  if (idle <= run.setup.round_trip.scaled(scheduled ? 3 : 1.5)) {
    return explain(
        Cause::kLatency,
        "Latency-bound: the busiest link was idle for {:.2f} us, {} of the time, with round trips of "
        "up to {:.2f} us{}.",
        idle.in_us(), run.share(idle), run.setup.round_trip.in_us(), run.first_grant());
  }
  const std::string evidence = fmt::format("{}.{}", run.busiest_link(), where_transfers_waited(job));
  if (const auto worst = run.worst_fault(); worst && run.counters.retransmits > 0) {
    return explain(Cause::kFault, "Stalls after losses: {} destroyed {}, and {}", run.fault(*worst),
                   counted(run.result.faults[*worst].packets_lost, "packet"), evidence);
  }
  if (time.retransmission > std::max(time.host, time.queueing))
    return explain(Cause::kTimeouts, "Waiting for resends{}: {}", run.after_losses(), evidence);
  // A rank's transfers also wait in its NIC behind each other, which leaves no link idle.
  if (job.gpu_time && time.queueing < time.total() / 2)
    return explain(Cause::kLatency, "Steps that wait for each other's data: {}", evidence);
  if (time.host > time.queueing) {
    return run.setup.scenario.transport.congestion_control == congestion::kNone
               ? explain(Cause::kPauses, "Senders held back: {}", evidence)
               : explain(Cause::kCongestionControl, "Senders held back by their windows or rates: {}",
                         evidence);
  }
  return scheduled ? explain(Cause::kCongestionControl, "Waiting for grants: {}", evidence)
                   : explain(Cause::kIncast, "Bursts that meet at one link after another: {}", evidence);
}

// Where nothing dominates, the job's time over the NICs' need is still the product of three factors: the
// time over the span, the span over the busiest link's time, and that over the need.
Finding greatest_factor(const Evidence& run) {
  const JobResult& last = run.last_job();
  if (!last.time || !last.transfer_time || run.traffic.needed() == Time()) return std::nullopt;
  const LinkResult& link = *run.survey.summary.busiest;
  const Time busy = run.busy_time(link);
  const double outside = last.gpu_time ? ratio(*last.time, run.traffic.span) : 1;
  const double idle = ratio(run.traffic.span, busy);
  const double load = ratio(busy, run.traffic.needed());
  const double greatest = std::max({outside, idle, load});
  if (greatest < kLeastFactor) return std::nullopt;
  if (greatest == idle) return idle_links(run, last, run.traffic.span - busy);
  if (greatest == outside) {
    return explain(last.scale_up_bytes > Bytes() ? Cause::kScaleUp : Cause::kLatency,
                   "Steps inside the servers: the NICs were in use for only {} of the job's time.",
                   percent(run.traffic.span, *last.time));
  }
  if (!run.topology.is_nic(link.from) && !run.topology.is_nic(link.to)) return busy_fabric_link(run, link);
  return explain(
      Cause::kNic,
      "A NIC's link: with headers, acknowledgements and its share of the NIC's traffic, {} was busy "
      "for {} of the time, where the payload needs {}.",
      run.name(link), run.share(busy), run.share(run.traffic.needed()));
}

}  // namespace

Bottleneck find_bottleneck(const Result& result, const Setup& setup, const PortReadings& readings,
                           const LinkSurvey& survey) {
  if (result.jobs.empty()) return {Cause::kUnclear, "There was no work."};
  const Evidence run{result, setup, readings, survey};
  // The first rule that applies.
  for (const auto rule :
       {off_the_network, timeouts, go_back_n, nic, slowed_link, early_timers, nic_port, fabric_link, losses,
        pauses, exposed_traffic, latency, library, congestion_control, greatest_factor}) {
    if (const Finding finding = rule(run)) return *finding;
  }
  return explain(Cause::kUnclear, "No single cause: the busiest NIC needed {} of the time, and {}.",
                 run.share(run.traffic.needed()), run.busiest_link());
}

}  // namespace weft::sim
