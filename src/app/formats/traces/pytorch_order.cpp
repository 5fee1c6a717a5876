#include "app/formats/traces/pytorch_order.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "core/text/number_text.h"

namespace weft::formats {
namespace {

enum class CudaStream : std::int64_t {};
enum class Storage : std::uint64_t {};

// The bytes of a storage that a tensor covers.
struct Tensor {
  Storage storage{};
  double begin = 0;
  double end = 0;
};

// PyTorch prints a tensor as [id, storage, offset, elements, element size, 'cuda:0'].
void add_tensors(std::string_view values, std::vector<Tensor>& tensors) {
  for (std::size_t at = values.find('['); at != std::string_view::npos; at = values.find('[', at + 1)) {
    std::string_view rest = values.substr(at + 1);
    std::array<std::uint64_t, 5> numbers{};
    const bool has_numbers = std::ranges::all_of(numbers, [&](std::uint64_t& number) {
      const auto taken = take_number<std::uint64_t>(rest);
      if (!taken || !rest.starts_with(", ")) return false;
      number = *taken;
      rest.remove_prefix(2);
      return true;
    });
    if (!has_numbers || !(rest.starts_with("'cuda") || rest.starts_with("\"cuda"))) continue;
    const auto [id, storage, offset, elements, width] = numbers;
    const double begin = static_cast<double>(offset) * static_cast<double>(width);
    tensors.push_back(
        {Storage{storage}, begin, begin + static_cast<double>(elements) * static_cast<double>(width)});
  }
}

std::vector<Tensor> tensors_of(const ChakraNode& node) {
  std::vector<Tensor> tensors;
  add_tensors(node.input_values, tensors);
  add_tensors(node.output_values, tensors);
  return tensors;
}

bool is_kernel(const ChakraNode& node) { return !node.on_cpu && node.type >= ChakraNode::Type::kCompute; }
bool is_transfer(const ChakraNode& node) {
  return is_kernel(node) && node.type != ChakraNode::Type::kCompute;
}
std::uint64_t end_of(const ChakraNode& node) { return node.start_micros + node.duration_micros; }

// Older converters give a kernel's stream as its thread. With neither, NCCL has one stream and compute
// another.
CudaStream stream_of(const ChakraNode& node) {
  if (node.stream || node.thread != 0) return CudaStream{node.stream.value_or(node.thread)};
  return CudaStream{is_transfer(node) ? -1 : 0};
}

class StreamOrder {
 public:
  StreamOrder(std::span<const ChakraNode> nodes, std::span<workload::RecordedOperation> operations,
              Consumers method)
      : nodes_(nodes), operations_(operations), method_(method) {}

  void restore() {
    for (std::size_t position = 0; position < nodes_.size(); ++position) {
      const ChakraNode& node = nodes_[position];
      // The kernel of an all-gather lists only its input, and the call has the output too.
      if (node.on_cpu && node.name.starts_with("c10d::")) tensors_of_call_ = tensors_of(node);
      if (!is_kernel(node)) continue;
      const auto before = latest_.find(stream_of(node));
      if (before != latest_.end()) wait(position, before->second);
      is_transfer(node) ? add_transfer(position) : add_compute(position);
      latest_[stream_of(node)] = position;
    }
  }

 private:
  // A tensor that a collective uses, for which each stream must wait once.
  struct InUse {
    Tensor tensor;
    std::size_t transfer = 0;
    std::vector<CudaStream> have_waited;
  };

  void wait(std::size_t waiter, std::size_t awaited) {
    operations_[waiter].operation.after.push_back(workload::OperationId{awaited});
  }

  // ProcessGroupNCCL makes its stream wait for all that the caller's stream has been given.
  void add_transfer(std::size_t position) {
    std::vector<Tensor> tensors = tensors_of(nodes_[position]);
    std::ranges::move(std::exchange(tensors_of_call_, {}), std::back_inserter(tensors));
    std::optional<CudaStream> caller = latest_compute_stream_;
    for (const Tensor& tensor : tensors) {
      if (const auto user = last_user_.find(tensor.storage); user != last_user_.end()) caller = user->second;
    }
    if (caller) wait(position, latest_.at(*caller));
    wait_for_tensors(position, tensors);
    if (method_ != Consumers::kByTensors) return unawaited_.push_back(position);
    for (const Tensor& tensor : tensors) in_use_[tensor.storage].push_back({tensor, position});
  }

  void add_compute(std::size_t position) {
    const ChakraNode& node = nodes_[position];
    const std::vector<Tensor> tensors = tensors_of(node);
    wait_for_tensors(position, tensors);
    for (const Tensor& tensor : tensors) last_user_[tensor.storage] = stream_of(node);
    const auto before = latest_.find(stream_of(node));
    std::erase_if(unawaited_, [&](std::size_t transfer) {
      const std::uint64_t end = end_of(nodes_[transfer]);
      if (method_ == Consumers::kByTimes && node.start_micros < end) return false;
      // A stream that was still busy when the collective ended shows no sign of having waited for it.
      if (method_ == Consumers::kAssumed || before == latest_.end() || end_of(nodes_[before->second]) <= end)
        wait(position, transfer);
      return true;
    });
    latest_compute_stream_ = stream_of(node);
  }

  void wait_for_tensors(std::size_t position, std::span<const Tensor> tensors) {
    const CudaStream stream = stream_of(nodes_[position]);
    for (const Tensor& tensor : tensors) {
      const auto found = in_use_.find(tensor.storage);
      if (found == in_use_.end()) continue;
      for (InUse& use : found->second) {
        const bool overlaps = tensor.begin < use.tensor.end && use.tensor.begin < tensor.end;
        if (!overlaps || std::ranges::count(use.have_waited, stream) > 0) continue;
        use.have_waited.push_back(stream);
        wait(position, use.transfer);
      }
      // A new collective follows the earlier ones on its tensor, so whoever waits for it has waited for them.
      if (!is_transfer(nodes_[position])) continue;
      std::erase_if(found->second, [&](const InUse& use) {
        return tensor.begin <= use.tensor.begin && use.tensor.end <= tensor.end;
      });
    }
  }

  std::span<const ChakraNode> nodes_;
  std::span<workload::RecordedOperation> operations_;
  Consumers method_;
  std::map<CudaStream, std::size_t> latest_;
  std::optional<CudaStream> latest_compute_stream_;
  std::vector<Tensor> tensors_of_call_;
  std::map<Storage, CudaStream> last_user_;
  std::map<Storage, std::vector<InUse>> in_use_;
  std::vector<std::size_t> unawaited_;  // collectives, where tensors do not show their consumers
};

}  // namespace

bool is_from_pytorch(std::span<const ChakraNode> nodes) {
  return std::ranges::any_of(nodes, [](const ChakraNode& node) {
    return node.has_record_id || node.stream || node.name.starts_with("aten::") ||
           node.name.starts_with("c10d::") || node.name.starts_with("[pytorch|");
  });
}

Consumers restore_stream_order(std::span<const ChakraNode> nodes,
                               std::span<workload::RecordedOperation> operations) {
  const auto any_kernel = [&](const auto& holds) {
    return std::ranges::any_of(nodes, [&](const ChakraNode& node) { return is_kernel(node) && holds(node); });
  };
  Consumers method = Consumers::kAssumed;
  if (any_kernel([](const ChakraNode& node) { return node.start_micros > 0; })) method = Consumers::kByTimes;
  if (any_kernel([](const ChakraNode& node) { return !tensors_of(node).empty(); }))
    method = Consumers::kByTensors;
  StreamOrder(nodes, operations, method).restore();
  return method;
}

}  // namespace weft::formats
