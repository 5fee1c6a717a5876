#include "sim/engine/team.h"

namespace weft::engine {
namespace {

class Alone final : public Team {
 public:
  unsigned size() const override { return 1; }
  unsigned member() const override { return 0; }
  std::vector<Buffer> exchange(std::span<const std::span<const std::byte>> outgoing) override {
    return {Buffer(outgoing.front().begin(), outgoing.front().end())};
  }
};

}  // namespace

Team& Team::alone() {
  static Alone team;
  return team;
}

Buffer Team::join(Buffer mine) {
  if (size() == 1) return mine;
  std::vector<Buffer> parts = exchange(std::vector<std::span<const std::byte>>(size(), mine));
  mine = Buffer();
  for (Buffer& part : parts) {
    mine.insert(mine.end(), part.begin(), part.end());
    part = Buffer();
  }
  return mine;
}

}  // namespace weft::engine
