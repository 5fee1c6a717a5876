#include "workload/jobs/collective_plan.h"

namespace weft::workload {
namespace {

class RepeatedCollective final : public Plan {
 public:
  RepeatedCollective(const Collective& collective, std::uint32_t ranks, std::uint32_t iterations)
      : batch_{{.work = Call{GroupId{0}, collective}}}, groups_(1), iterations_(iterations) {
    for (std::uint32_t rank = 0; rank < ranks; ++rank) groups_.front().push_back(Rank{rank});
  }

  std::uint32_t ranks() const override { return static_cast<std::uint32_t>(groups_.front().size()); }
  const std::vector<std::vector<Rank>>& groups() const override { return groups_; }
  Script script(Rank /*rank*/) const override {
    for (std::uint32_t iteration = 0; iteration < iterations_; ++iteration) co_yield batch_;
  }

 private:
  std::vector<Operation> batch_;
  std::vector<std::vector<Rank>> groups_;
  std::uint32_t iterations_;
};

}  // namespace

std::shared_ptr<const Plan> repeat_collective(const Collective& collective, std::uint32_t ranks,
                                              std::uint32_t iterations) {
  return std::make_shared<RepeatedCollective>(collective, ranks, iterations);
}

}  // namespace weft::workload
