#include "app/report/input_summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "app/report/run/job_details.h"
#include "app/report/run/summary.h"
#include "core/text/quantity_text.h"
#include "core/text/text.h"
#include "network/topology/graph.h"
#include "sim/study/estimate.h"
#include "sim/study/job_study.h"
#include "workload/jobs/workload.h"

namespace weft::report {
namespace {

template <class Quantity>
std::string range_text(Quantity least, Quantity most) {
  return least == most ? to_text(least) : fmt::format("{} to {}", to_text(least), to_text(most));
}

std::string describe_links(const std::vector<topology::LinkList::Link>& links) {
  if (links.empty()) return "0";
  const auto rates = std::ranges::minmax(links, std::less(), &topology::LinkList::Link::rate);
  const auto delays = std::ranges::minmax(links, std::less(), &topology::LinkList::Link::delay);
  const auto lossy = std::ranges::count_if(links, [](const auto& link) { return link.loss > 0; });
  return fmt::format("{} of {}, {} long{}", grouped(links.size()), range_text(rates.min.rate, rates.max.rate),
                     range_text(delays.min.delay, delays.max.delay),
                     lossy == 0 ? "" : fmt::format(", {} with an error rate", lossy));
}

std::string describe_routes(const topology::Graph& graph) {
  // NICs whose ports lead into the same islands reach the same others, so one of each sort will do.
  std::map<std::vector<std::uint32_t>, GpuId> sorts;
  for (std::uint32_t gpu = 0; gpu < graph.gpus(); ++gpu)
    sorts.try_emplace(graph.islands_of(GpuId{gpu}), GpuId{gpu});
  for (const auto& [islands, gpu] : sorts) {
    for (const auto& [other_islands, other] : sorts) {
      if (graph.ports_towards(gpu, other) != 0) continue;
      return fmt::format("some GPUs have none to each other, such as {} and {}", graph.name(node_of(gpu)),
                         graph.name(node_of(other)));
    }
  }
  return fmt::format("between all GPUs; the slowest has {}", counted(graph.longest_path().size(), "link"));
}

}  // namespace

std::vector<Row> describe(const topology::ClosShape& shape) {
  std::vector<Row> rows{{"GPUs", grouped(shape.gpus)}};
  std::uint64_t pods = shape.gpus;
  std::uint64_t switches_in_pod = 1;
  for (std::size_t i = 0; i < shape.tiers.size(); ++i) {
    const topology::ClosTier& tier = shape.tiers[i];
    pods = divide_up<std::uint64_t>(pods, tier.children);
    switches_in_pod *= tier.width;
    const std::uint32_t up =
        i + 1 < shape.tiers.size() ? shape.tiers[i + 1].width * shape.tiers[i + 1].bundle : 0;
    rows.push_back({fmt::format("Tier {}", i),
                    fmt::format("{} with {} down and {} up; the links below are {} and {} long",
                                counted(pods * switches_in_pod * shape.planes, "switch", "switches"),
                                counted(std::uint64_t{tier.children} * tier.bundle, "port"), up,
                                to_text(tier.link_rate), to_text(tier.link_delay))});
  }
  return rows;
}

std::vector<Row> describe(const topology::LinkList& list) {
  const topology::Graph graph(list);
  const topology::LinkList::Nics nics = list.nics();
  std::vector<topology::LinkList::Link> host_links;
  std::vector<topology::LinkList::Link> fabric_links;
  for (const auto& link : list.links) {
    if (list.is_idle(link)) continue;
    (graph.is_nic(link.a) || graph.is_nic(link.b) ? host_links : fabric_links).push_back(link);
  }
  std::vector<Row> rows{
      {"GPUs", grouped(list.gpus()) +
                   (list.gpus_per_server ? fmt::format(", {} in a server", *list.gpus_per_server) : "")},
      {"NICs",
       fmt::format("{}, on {}{}", range_text(nics.slowest, nics.fastest),
                   nics.most_ports == 1 || host_links.size() == std::size_t{nics.most_ports} * list.gpus()
                       ? ""
                       : "up to ",
                   counted(nics.most_ports, "port"))},
      {"Switches", fmt::format("{} in {}", grouped(list.switches()), counted(graph.tiers(), "tier"))},
      {"Host links", describe_links(host_links)},
      {"Fabric links", describe_links(fabric_links)},
      {"Routes", describe_routes(graph)}};
  if (const auto& site = list.site) {
    rows.insert(rows.begin(),
                {"Servers", fmt::format("{} with {}, from {} to {}", grouped(site->servers.size()),
                                        counted(site->nics_per_server, "NIC"), site->servers.front(),
                                        site->servers.back())});
  }
  if (const auto& scale_up = list.scale_up) {
    rows.push_back({"Scale-up", fmt::format("domains of {}, at {} and {}", counted(scale_up->gpus, "GPU"),
                                            to_text(scale_up->rate), to_text(scale_up->latency))});
  }
  return rows;
}

std::vector<Row> describe(const workload::SizeCdf& sizes) {
  const auto whole = [](double size) { return grouped(static_cast<std::uint64_t>(std::llround(size))); };
  return {{"Points", grouped(sizes.points.size())},
          {"Sizes", fmt::format("{} to {}", whole(sizes.size_at(0)), whole(sizes.size_at(1)))},
          {"Mean", whole(sizes.mean())},
          {"Median", whole(sizes.size_at(0.5))},
          {"99th percentile", whole(sizes.size_at(0.99))}};
}

std::vector<Row> describe(const workload::Model& model) {
  return {{"Parameters", fmt::format("{:.4g} billion", static_cast<double>(count_parameters(model)) / 1e9)},
          {"Layers", fmt::format("{} of {}", model.layers, grouped(model.hidden))},
          {"Sequence", grouped(model.sequence)},
          {"Experts",
           model.experts == 0 ? "none" : fmt::format("{}, {} for a token", model.experts, model.top_k)}};
}

std::vector<Row> describe(const workload::FlowSet& set, std::size_t failed_links) {
  Bytes payload;
  std::uint32_t gpus_named = 0;
  for (const workload::Flow& flow : set.flows) {
    payload += flow.size;
    gpus_named = std::max({gpus_named, index_of(flow.source) + 1, index_of(flow.destination) + 1});
  }
  return {{"GPUs", grouped(set.gpus.value_or(gpus_named))},
          {"Flows", grouped(set.flows.size())},
          {"Payload", readable(payload)},
          {"Triggers", grouped(set.triggers.size())},
          {"Failed links", grouped(failed_links)}};
}

std::vector<Row> describe(const sim::Setup& setup) {
  sim::Estimate estimate = study::estimate_answer(setup);
  estimate.cpu_seconds += study::seconds_for_studies(setup);
  std::vector<Row> rows{
      {"Design", setup.scenario.design},
      {"Fabric", describe(sim::summarize_fabric(setup))},
      {"Work", fmt::format("{}, {}, {} in {}", counted(setup.scenario.jobs.size(), "job"),
                           counted(estimate.flows, "flow"), readable(estimate.payload),
                           counted(estimate.data_packets, "data packet"))},
      {"Faults", grouped(setup.scenario.faults.size())},
      {"Simulated time", fmt::format("at least {}", readable(estimate.ideal))},
      {"Estimate", fmt::format("about {} on one core, and {} of memory",
                               readable_seconds(estimate.cpu_seconds), readable(estimate.memory))}};
  if (setup.scenario.fidelity == sim::Fidelity::kSampled)
    rows.push_back(
        {"Sampled", "work and simulated time are of one step, and samples may settle sooner than estimated"});
  if (setup.scenario.fidelity == sim::Fidelity::kFlow)
    rows.push_back({"Flow", "work and simulated time are of one step, and no packet is simulated"});
  for (std::uint32_t index = 0; index < setup.scenario.jobs.size(); ++index) {
    const workload::JobSpec& spec = setup.scenario.jobs[index];
    const auto* work = std::get_if<workload::TrainingWork>(&spec.work);
    if (work == nullptr) continue;
    const auto gpus = static_cast<std::uint32_t>(setup.workload->job(JobId{index}).gpus().size());
    const workload::TrainingShape shape = workload::shape_of(*work, gpus);
    rows.push_back({"Model", fmt::format("{}: {}", spec.name, describe(shape))});
    for (const auto& [size, what] :
         {std::pair{shape.gradient_bytes, "of gradients on each GPU"},
          {shape.memory, "of memory on the fullest GPU"},
          {shape.tensor_bytes, *work->sequence_parallel
                                   ? "in each tensor-parallel all-gather and reduce-scatter"
                                   : "in each tensor-parallel all-reduce"},
          {shape.context_bytes, "of keys and values from each GPU of a context group"},
          {shape.pipeline_bytes, "in each pipeline message"},
          {shape.expert_bytes, "in each all-to-all among experts"}}) {
      if (size > Bytes()) rows.push_back({"", fmt::format("{} {}", readable(size), what)});
    }
  }
  for (const std::string& note : setup.notes) rows.push_back({"Note", note});
  return rows;
}

}  // namespace weft::report
