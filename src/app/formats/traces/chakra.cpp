#include "app/formats/traces/chakra.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "app/formats/text/input_limits.h"
#include "app/formats/traces/chakra_file.h"
#include "app/formats/traces/chakra_groups.h"
#include "app/formats/traces/chakra_json.h"
#include "app/formats/traces/pytorch_order.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

using workload::Call;
using workload::CollectiveKind;
using workload::Rank;
using workload::RecordedOperation;

// The resources of a rank, each of which runs one node at a time.
enum class Lane : std::uint8_t { kCpu, kGpu, kMemory };

enum class CommType : std::uint8_t {
  kAllReduce,
  kReduce,
  kAllGather,
  kGather,
  kScatter,
  kBroadcast,
  kAllToAll,
  kReduceScatter,
  kReduceScatterBlock,
  kBarrier,
};

// By Consumers.
constexpr auto kHowConsumersAreFound = std::to_array<std::string_view>(
    {"PyTorch's converter drops the waits for collectives. Each is restored at the first kernel that uses "
     "its tensors.",
     "PyTorch's converter drops the waits for collectives. They are restored from the recorded times.",
     "PyTorch's converter drops the waits for collectives, and this trace has neither tensors nor times to "
     "restore "
     "them from. The next kernel waits for each, so the network's part is an upper bound."});

// A kernel's name can run to kilobytes of template arguments.
std::string label_of(const ChakraNode& node) {
  constexpr std::size_t kLongest = 56;
  std::string name(node.name.substr(0, kLongest));
  std::ranges::replace_if(name, [](char c) { return c < ' ' || c > '~'; }, '?');
  return fmt::format("node {}{}{}", node.id, name.empty() ? "" : ": ", name);
}

class ChakraReader {
 public:
  ChakraReader(std::vector<RankFile> files, ChakraEncoding encoding, Warnings& warnings)
      : files_(std::move(files)), encoding_(encoding), warnings_(warnings) {}

  workload::Recording read() {
    for (const RankFile& file : files_) {
      where_ = {file.path};
      const std::string bytes = file.read();
      recording_.ranks.push_back(read_rank(encoding_ == ChakraEncoding::kJson
                                               ? read_chakra_json(as_text_file(file.path, bytes))
                                               : read_chakra_nodes(file.path, bytes)));
    }
    // The ranks of a data-parallel job all do the same, and people often record only one.
    recording_.stands_for_all = files_.size() == 1 && from_pytorch_ && called_groups_.size() == 1;
    even_out_all_to_alls();
    return std::move(recording_);
  }

 private:
  workload::RecordedRank read_rank(std::vector<ChakraNode> nodes) {
    std::ranges::stable_sort(nodes, {}, &ChakraNode::id);
    if (const auto twin = std::ranges::adjacent_find(nodes, {}, &ChakraNode::id); twin != nodes.end()) {
      throw InputError(where_, fmt::format("two nodes have the id {}", twin->id));
    }
    workload::RecordedRank rank{.file = where_.file};
    rank.operations.reserve(nodes.size());
    from_pytorch_ = is_from_pytorch(nodes);
    for (const ChakraNode& node : nodes) {
      RecordedOperation& recorded = rank.operations.emplace_back(convert(node));
      recorded.label = label_of(node);
      const auto depend_on = [&](std::uint64_t id) {
        const auto other = std::ranges::lower_bound(nodes, id, {}, &ChakraNode::id);
        if (other == nodes.end() || other->id != id) return false;
        recorded.operation.after.push_back(
            workload::OperationId{static_cast<std::uint64_t>(other - nodes.begin())});
        return true;
      };
      for (const std::uint64_t id : node.data_deps) {
        if (!depend_on(id))
          warn_once(node, "depends on a node that the file lacks; such dependencies are ignored");
      }
      // PyTorch's converter puts the caller there, which ends after the node and not before it.
      if (!from_pytorch_) std::ranges::for_each(node.ctrl_deps, depend_on);
    }
    const std::vector<std::size_t> order = workload::sort_by_dependencies(rank);
    if (!from_pytorch_) return rank;
    std::vector<ChakraNode> sorted;
    sorted.reserve(order.size());
    for (const std::size_t position : order) sorted.push_back(std::move(nodes[position]));
    const Consumers found = restore_stream_order(sorted, rank.operations);
    if (!called_groups_.empty()) note(kHowConsumersAreFound.at(index_of(found)));
    return rank;
  }

  void note(std::string_view text) {
    if (std::ranges::count(recording_.notes, text) == 0) recording_.notes.emplace_back(text);
  }

  RecordedOperation convert(const ChakraNode& node) {
    using Type = ChakraNode::Type;
    if (node.type == Type::kMetadata) define_groups(node);
    if (node.type <= Type::kMetadata) return {};
    // On the CPU a communication node is only the call that launches the real one.
    if (node.on_cpu) return compute(node, Lane::kCpu);
    if (node.type <= Type::kStore) return compute(node, Lane::kMemory);
    if (node.type == Type::kCompute) return compute(node, Lane::kGpu);
    if (node.type == Type::kCollective) return call(node);
    const bool sends = node.type == Type::kSend;
    if (const auto own = sends ? node.comm_src : node.comm_dst; own && own != std::ssize(recording_.ranks)) {
      reject(node, fmt::format("is {} rank {}, but this is the file of rank {}",
                               sends ? "a send by" : "a receive by", *own, recording_.ranks.size()));
    }
    const auto tag = static_cast<std::uint64_t>(node.comm_tag);
    if (node.type == Type::kReceive)
      return {{.work = workload::Receive{peer(node, node.comm_src, "comm_src"), tag}}};
    // Traces make a receive wait for the rank's own send, which would deadlock if sends waited for receives.
    return {{.work = workload::Send{peer(node, node.comm_dst, "comm_dst"), size_of(node), tag, true}}};
  }

  RecordedOperation call(const ChakraNode& node) {
    if (!node.comm_size && !node.comm_type && node.duration_micros > 0) {
      note(
          "The trace has collectives without a type or a size. They take their recorded time, on any "
          "network.");
      return {{.work = workload::Compute{duration_of(node), false}}};
    }
    // ASTRA-sim passes over the dimensions where there is a group.
    const workload::GroupId group = node.group.empty() && !node.involved_dim.empty()
                                        ? groups_along(node.involved_dim)
                                        : group_named(node.group);
    called_groups_.insert(group);
    return {{.work = Call{group, collective_of(node)}}};
  }

  Time duration_of(const ChakraNode& node) const {
    if (node.duration_micros > static_cast<std::uint64_t>(kMaxTime / Time::us(1)))
      reject(node, "lasts more than a day");
    return Time::us(static_cast<std::int64_t>(node.duration_micros));
  }

  RecordedOperation compute(const ChakraNode& node, Lane lane) const {
    const Time duration = duration_of(node);
    const bool counted_in_operations = lane == Lane::kGpu && duration == Time() && node.num_ops > 0;
    return {.operation = {.work = workload::Compute{duration, lane == Lane::kGpu}, .lane = index_of(lane)},
            .flops = counted_in_operations ? static_cast<double>(node.num_ops) : 0};
  }

  Bytes size_of(const ChakraNode& node) const {
    if (!node.comm_size) reject(node, "has no comm_size");
    const Bytes size(*node.comm_size);
    if (size < Bytes() || size > kMaxTransfer) reject(node, "has a comm_size that is negative or above 1TiB");
    return size;
  }

  Rank peer(const ChakraNode& node, std::optional<std::int64_t> number, std::string_view attribute) const {
    if (!number || *number < 0) {
      reject(node,
             fmt::format("names no peer in {}. Chakra's PyTorch converter leaves it out, and without it the "
                         "trace cannot be replayed",
                         attribute));
    }
    if (*number >= std::ssize(files_)) reject_missing(node, *number);
    return Rank{static_cast<std::uint32_t>(*number)};
  }

  workload::Collective collective_of(const ChakraNode& node) {
    if (!node.comm_type || *node.comm_type < 0 || *node.comm_type > index_of(CommType::kBarrier)) {
      reject(node, "has no known comm_type");
    }
    switch (static_cast<CommType>(*node.comm_type)) {
      case CommType::kAllReduce:
        return {CollectiveKind::kAllReduce, size_of(node)};
      case CommType::kAllGather:
        return {CollectiveKind::kAllGather, size_of(node)};
      case CommType::kAllToAll:
        return {CollectiveKind::kAllToAll, size_of(node)};
      case CommType::kReduceScatter:
      case CommType::kReduceScatterBlock:
        return {CollectiveKind::kReduceScatter, size_of(node)};
      // As PyTorch does it.
      case CommType::kBarrier:
        return {CollectiveKind::kAllReduce, Bytes(4)};
      case CommType::kReduce:
        return {CollectiveKind::kReduce, size_of(node)};
      case CommType::kBroadcast:
        return {CollectiveKind::kBroadcast, size_of(node)};
      default:
        reject(node, "is a gather or a scatter, which cannot be simulated");
    }
  }

  std::vector<Rank> all_ranks() const {
    std::vector<Rank> ranks(files_.size());
    for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) ranks[rank] = Rank{rank};
    return ranks;
  }

  workload::GroupId id_of(const std::string& name, const std::vector<bool>& dimensions) {
    const auto [entry, is_new] = group_ids_.try_emplace(
        {name, dimensions}, workload::GroupId{static_cast<std::uint32_t>(group_ids_.size())});
    if (is_new)
      recording_.groups.push_back({name, name.empty() ? all_ranks() : std::vector<Rank>(), dimensions});
    return entry->second;
  }
  workload::GroupId group_named(const std::string& name) { return id_of(name, {}); }
  workload::GroupId groups_along(const std::vector<bool>& dimensions) { return id_of("", dimensions); }

  void define_groups(const ChakraNode& node) {
    for (auto& [name, ranks] : read_process_groups(node.input_values, where_)) {
      if (ranks.empty()) ranks = all_ranks();
      const std::uint32_t highest = index_of(std::ranges::max(ranks));
      if (highest >= files_.size()) reject_missing(node, highest);
      const workload::GroupId id = group_named(name);
      std::vector<Rank>& known = recording_.groups[index_of(id)].ranks;
      if (!known.empty() && known != ranks) {
        reject(node, fmt::format("gives group {} other ranks than an earlier definition", in_quotes(name)));
      }
      known = std::move(ranks);
    }
  }

  // Each rank records only the sum of what it sends, so how an uneven all-to-all was split is lost.
  void even_out_all_to_alls() {
    std::map<std::pair<workload::GroupId, std::size_t>, std::vector<Bytes*>> sizes;
    for (workload::RecordedRank& rank : recording_.ranks) {
      std::map<workload::GroupId, std::size_t> calls;
      for (RecordedOperation& recorded : rank.operations) {
        auto* call = std::get_if<Call>(&recorded.operation.work);
        if (call == nullptr || call->collective.kind != CollectiveKind::kAllToAll) continue;
        // Those along dimensions are of many groups, which are not known yet.
        if (!recording_.groups[index_of(call->group)].dimensions.empty()) continue;
        sizes[{call->group, calls[call->group]++}].push_back(&call->collective.size);
      }
    }
    bool changed = false;
    for (const auto& [call, members] : sizes) {
      Bytes sum;
      for (const Bytes* size : members) sum += *size;
      const Bytes mean = sum / std::ssize(members);
      for (Bytes* size : members) changed = std::exchange(*size, mean) != mean || changed;
    }
    if (changed)
      warn(warnings_, {files_.front().path}, "where ranks differ on an all-to-all's size, all get the mean");
  }

  [[noreturn]] void reject(const ChakraNode& node, std::string_view cause) const {
    throw InputError(where_, fmt::format("{} {}", in_quotes(label_of(node)), cause));
  }

  [[noreturn]] void reject_missing(const ChakraNode& node, std::int64_t rank) const {
    reject(node, fmt::format("names rank {}, but rank files are missing: there is none above rank {}", rank,
                             files_.size() - 1));
  }

  void warn_once(const ChakraNode& node, std::string_view text) {
    warn_once_(text, where_, fmt::format("{} {}", in_quotes(label_of(node)), text));
  }

  std::vector<RankFile> files_;
  ChakraEncoding encoding_;
  bool from_pytorch_ = false;
  std::set<workload::GroupId> called_groups_;
  Warnings& warnings_;
  WarnOnce warn_once_{warnings_};
  Location where_;
  workload::Recording recording_;
  std::map<std::pair<std::string, std::vector<bool>>, workload::GroupId> group_ids_;
};

}  // namespace

workload::Recording read_chakra(std::vector<RankFile> files, ChakraEncoding encoding, Warnings& warnings) {
  return ChakraReader(std::move(files), encoding, warnings).read();
}

}  // namespace weft::formats
