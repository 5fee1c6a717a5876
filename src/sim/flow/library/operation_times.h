// How long the library takes over an operation whose NICs are slowed by any factor. Operations that are alike
// are run once.
#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "sim/flow/library/library_time.h"

namespace weft::flow {

class OperationTimes {
 public:
  // Operations that take equally long on an empty fabric.
  enum class ShapeId : std::uint32_t {};

  // The setup must outlive this object.
  explicit OperationTimes(const sim::Setup& setup) : setup_(setup) {}

  ShapeId shape_of(JobId job, const workload::Communicator& communicator, const Work& work);
  // `at_nics` is what the operation's busiest NIC needs by itself, and `on_links` what its slowest link does.
  Time time_of(ShapeId id, Time at_nics, Time on_links);

 private:
  struct Shape {
    JobId job{};
    workload::Communicator communicator;
    Work work;
    std::map<int, Time> times;  // by the step of slow-down
  };
  using Key =
      std::tuple<JobId, workload::CollectiveKind, Bytes, const workload::Shares*, std::uint64_t>;

  Time time_at(Shape& shape, int step) const;

  const sim::Setup& setup_;
  std::vector<Shape> shapes_;
  std::map<Key, ShapeId> ids_;
};

}  // namespace weft::flow
