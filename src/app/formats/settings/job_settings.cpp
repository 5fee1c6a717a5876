// [[job]].
#include <memory>

#include "app/formats/settings/sections.h"
#include "app/formats/traffic/flow_checker.h"
#include "core/text/number_text.h"

namespace weft::formats {
namespace {

using FlowsPointer = std::shared_ptr<const workload::FlowSet>;

FlowsPointer read_flows(const Value& list) {
  if (list.kind != Value::Kind::kList || list.items.empty()) {
    reject(list, R"(a list such as [{ src = 0, dst = 9, size = "2MB" }])");
  }
  workload::FlowSet set{.file = list.where.file};
  workload::Flow flow;
  const Settings settings = bind_flow(flow);
  FlowChecker checker("GPU");
  for (const Value& item : list.items) {
    flow = {.line = static_cast<std::uint32_t>(item.where.line)};
    settings.read(item);
    if (const auto objection = checker.objection_to(flow)) throw LocatedError(item.where, *objection);
    set.flows.push_back(flow);
  }
  return std::make_shared<const workload::FlowSet>(std::move(set));
}

Value write_flows(const FlowsPointer& set) {
  if (!set) return {};
  workload::Flow flow;
  const Settings settings = bind_flow(flow);
  Value list = Value::list();
  for (const workload::Flow& each : set->flows) {
    flow = each;
    list.items.push_back(settings.write());
  }
  return list;
}

Value flows_schema() {
  workload::Flow flow;
  return Value::table({{"type", "array"}, {"minItems", 1}, {"items", schema::table_of(bind_flow(flow))}});
}

void declare_common(Settings& settings, JobDraft& job) {
  settings.add("name", job.spec.name, text("a name"), "Names the job in results")
      .otherwise("its pattern, collective or model, its file's name or `flows`");
  settings.add("start", job.spec.start, duration(), "When the job starts");
  settings.add("class", job.spec.class_name, text("a class's name"),
               "The [class](shared-fabric.md) of its traffic");
}

// On the command line a comma makes a list, even between brackets, so its parts are joined again.
Type<std::string> host_list() {
  Type<std::string> type = text("a list in Slurm's syntax, such as `\"gpu[01-08]\"`");
  type.read = [one = type.read](const Value& value) {
    if (value.kind != Value::Kind::kList) return one(value);
    std::string joined;
    for (const Value& item : value.items) joined += (joined.empty() ? "" : ",") + one(item);
    return joined;
  };
  return type;
}

void declare_placement(Settings& settings, JobDraft& job) {
  settings.add("gpus", job.spec.gpus, whole(1, topology::kMaxGpus), "How many GPUs the job takes")
      .otherwise("all that are free");
  settings.add("on", job.spec.on, list_of(gpu(), 1, topology::kMaxGpus), "Exactly these GPUs, in this order");
  settings.add("hosts", job.hosts, host_list(), "Exactly these [servers of a site](sites.md), in this order");
  settings.add("hostfile", job.hostfile, text("a path"), "The same from a file, such as `weft place` prints");
}

void declare_flows(Settings& settings, JobDraft& job) {
  settings
      .add("flows", hold<workload::ListedFlows>(job.spec.work).set,
           Type<FlowsPointer>{"a list of flows", read_flows, write_flows, flows_schema},
           "Listed transfers, which reserve no GPU")
      .required();
}

template <class Pattern>
void declare_pattern(Settings& settings, JobDraft& job) {
  settings.add("size", hold<Pattern>(job.spec.work).size, size(), "What each sender sends").required();
  declare_placement(settings, job);
}

void declare_poisson(Settings& settings, JobDraft& job) {
  auto& pattern = hold<workload::Poisson>(job.spec.work);
  settings.add("cdf", pattern.cdf, text("a path"), "A flow-size CDF").required();
  settings.add("cdf_unit", pattern.cdf_unit, size(Bytes(1), Bytes::gib(1)),
               "What the CDF's sizes count, such as packets of 1460 bytes");
  settings
      .add("load", pattern.load, fraction(), "The payload that each GPU offers, as a share of its NIC's rate")
      .required();
  settings.add("duration", pattern.duration, duration(Time::ns(1)), "For how long flows keep starting")
      .required();
  declare_placement(settings, job);
}

void declare_kv_cache(Settings& settings, workload::KvCacheWork& work) {
  settings.add("serves", work.model, model_type(), "The model, which gives the size of a token's cache")
      .required();
  settings
      .add("requests_per_second", work.requests_per_second, real(1e-6, 1e12),
           "That arrive at the whole job, in the mean")
      .required();
  settings.add("duration", work.duration, duration(Time::ns(1)), "For how long requests keep arriving")
      .required();
  settings.add("prompt_tokens", work.prompt_tokens, list_of(whole(1, 1U << 21), 1, 65536),
               "The length of a prompt. Each request draws one entry of a list");
  settings.add("tp", work.tp, whole(1, 1024), "GPUs in an instance, among which a cache is split evenly");
  settings
      .add("prefill_gpus", work.prefill_gpus, whole(1, topology::kMaxGpus),
           "The first so many of the job's GPUs prefill, and the rest decode")
      .otherwise("half of its instances");
}

// A GPU's number, or a storage node's name.
Type<GpuId> flow_end() {
  const Type<GpuId> number = gpu();
  const auto read = [=](const Value& value) {
    const std::string name = lower_case(trim(value.text));
    const auto storage = name.starts_with('s')
                             ? to_number<std::uint32_t>(name.substr(1), 0, topology::kMaxGpus)
                             : std::nullopt;
    return storage ? GpuId{workload::kFirstStorageNumber + *storage} : number.read(value);
  };
  const auto write = [=](const GpuId& end) {
    const std::optional<std::uint32_t> storage = workload::storage_number_of(end);
    return storage ? Value(fmt::format("s{}", *storage)) : number.write(end);
  };
  const auto shape = [=] {
    return schema::any_of({number.schema(), Value::table({{"type", "string"}, {"pattern", "^s[0-9]+$"}})});
  };
  return {"a GPU's number, or a storage node such as `\"s0\"`", read, write, shape};
}

template <class Work, void (*Declare)(Settings&, Work&)>
void declare_placed(Settings& settings, JobDraft& job) {
  Declare(settings, hold<Work>(job.spec.work));
  declare_placement(settings, job);
}

}  // namespace

void declare_file(Settings& settings, JobDraft& job) {
  using Content = FileJobSettings::Content;
  FileJobSettings& own = job.for_file;
  settings
      .add("file", job.file, text("a path"), "Another tool's traffic, trace or log, recognised by content")
      .required();
  if (own.content == Content::kFlows) return;
  if (own.content != Content::kSweeps) {
    settings.add("compute_scale", own.replay.compute_scale, real(0, 1e6),
                 "Multiplies a trace's recorded compute times");
    settings.add("eager_limit", own.replay.eager_limit, size(),
                 "The largest GOAL send that does not wait for its receive");
    settings
        .add("gpu_tflops", own.replay.gpu_tflops, real(0.001, 1e9),
             "For Chakra compute nodes that have `num_ops` and no duration")
        .otherwise("what `cluster.gpu` sustains in large products, else 400");
    settings.add("dimensions", own.replay.dimensions, list_of(whole(1, topology::kMaxGpus), 0, 10),
                 "ASTRA-sim's `npus_count`, for collectives along some dimensions of its network");
    settings.add("groups", own.groups, text("a path"),
                 "A JSON file with the ranks of a Chakra trace's groups");
  }
  if (own.content != Content::kTrace) {
    settings.add("sweep", own.sweep, whole(0, 1'000'000), "Which of a log's tables to run")
        .otherwise("the first, which is 0");
    settings.add("test", own.test, collective_kind(), "A log's collective").otherwise("what the log shows");
    settings.add("max_size", own.max_size, size(), "Leaves out a log's larger sizes");
    settings.add("iterations", own.iterations, whole(1, 1'000'000),
                 "How often each size of a log runs, back to back");
  }
  declare_tuning(settings, own.tuning);
  declare_placement(settings, job);
}

Settings bind_flow(workload::Flow& flow) {
  Settings settings("flow");
  settings.add("src", flow.source, flow_end(), "The sender").required();
  settings.add("dst", flow.destination, flow_end(), "The receiver").required();
  settings.add("size", flow.size, size(), "The payload").required();
  settings.add("start", flow.start, duration(), "When it starts, after the job's start");
  return settings;
}

const Record<JobDraft>& job_record() {
  static const Record<JobDraft> record{
      "job",
      declare_common,
      {{
          {{"flows"}, declare_flows},
          {{"pattern", "permutation", "Every GPU of the job sends to one other and receives from one other"},
           declare_pattern<workload::Permutation>},
          {{"pattern", "incast", "Every other GPU of the job sends to its first"},
           declare_pattern<workload::Incast>},
          {{"pattern", "poisson",
            "Every GPU of the job starts flows at random times, each to another drawn evenly"},
           declare_poisson},
          {{"pattern", "kv-cache",
            "Requests arrive at random, and each one's KV cache goes from a prefill to a decode instance"},
           declare_placed<workload::KvCacheWork, declare_kv_cache>},
          {{"collective"}, declare_placed<workload::CollectiveWork, declare_collective>},
          {{"model"}, declare_placed<workload::TrainingWork, declare_training>},
          {{"file"}, declare_file},
      }}};
  return record;
}

}  // namespace weft::formats
