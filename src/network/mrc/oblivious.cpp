// Oblivious spraying: each packet takes a random path, whatever became of the others.
#include "network/mrc/path_selector.h"

namespace weft::mrc {
namespace {

class Oblivious final : public PathSelector {
 public:
  explicit Oblivious(RandomEvs evs) : evs_(evs) {}

  Ev pick(Time /*now*/, std::uint32_t plane) override { return evs_.draw(plane); }

 private:
  RandomEvs evs_;
};

}  // namespace

std::unique_ptr<PathSelector> make_oblivious(RandomEvs evs) { return std::make_unique<Oblivious>(evs); }

}  // namespace weft::mrc
