// Writes a rank's script as batches in which each operation follows the one before, except for those set
// aside.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "workload/ranks/plan.h"

namespace weft::workload {

class Chain {
 public:
  void then(Operation operation) {
    const OperationId id = append(std::move(operation));
    awaited_.assign(1, id);
  }
  OperationId aside(Operation operation) {
    operation.background = true;
    return append(std::move(operation));
  }
  void await(std::span<const OperationId> others) {
    awaited_.insert(awaited_.end(), others.begin(), others.end());
  }

  // It lasts until the next operation is added.
  std::span<const Operation> take_batch() {
    std::swap(taken_, open_);
    open_.clear();
    awaited_.clear();
    return taken_;
  }

 private:
  OperationId append(Operation operation) {
    operation.after.insert(operation.after.end(), awaited_.begin(), awaited_.end());
    open_.push_back(std::move(operation));
    return OperationId{count_++};
  }

  std::vector<Operation> open_;
  std::vector<Operation> taken_;
  std::vector<OperationId> awaited_;
  std::uint64_t count_ = 0;
};

}  // namespace weft::workload
