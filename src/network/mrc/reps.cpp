// REPS, recycled entropy packet spraying (Bonato et al., 2024). An EV that has just delivered a packet
// without a mark is used once more, and any other is drawn at random. After a loss it draws none for a while.
#include <algorithm>
#include <array>
#include <vector>

#include "network/mrc/path_selector.h"

namespace weft::mrc {
namespace {

// The latest EVs of one plane that delivered without a mark.
class RecycledEvs {
 public:
  bool is_empty() const { return count_ == 0; }
  bool has_unused() const { return unused_ > 0; }

  void add(Ev ev) {
    evs_[next_] = ev;
    next_ = (next_ + 1) % kSize;
    count_ = std::min(count_ + 1, kSize);
    unused_ = std::min(unused_ + 1, kSize);
  }
  Ev take_oldest_unused() { return evs_[(next_ + kSize - unused_--) % kSize]; }
  Ev take_in_turn() { return evs_[turn_ = (turn_ + 1) % count_]; }

 private:
  static constexpr std::uint32_t kSize = 8;

  std::array<Ev, kSize> evs_;
  std::uint32_t next_ = 0;
  std::uint32_t count_ = 0;
  std::uint32_t unused_ = 0;
  std::uint32_t turn_ = 0;
};

class Reps final : public PathSelector {
 public:
  explicit Reps(RandomEvs evs) : evs_(evs), recycled_(evs.planes()) {}

  Ev pick(Time now, std::uint32_t plane) override {
    if (now >= frozen_until_) thaw();
    RecycledEvs& own = recycled_[plane];
    if (exploring_ > 0) {
      --exploring_;
      return evs_.draw(plane);
    }
    if (own.has_unused()) return own.take_oldest_unused();
    return is_frozen() && !own.is_empty() ? own.take_in_turn() : evs_.draw(plane);
  }

  void on_delivery(Ev ev, bool marked) override {
    if (!marked && ev.plane() < recycled_.size()) recycled_[ev.plane()].add(ev);
  }

  void on_loss(Time now) override {
    if (!is_frozen() && exploring_ == 0) frozen_until_ = now + kFreeze;
  }

 private:
  static constexpr Time kFreeze = Time::ms(10);
  static constexpr int kPacketsThatExplore = 16;

  bool is_frozen() const { return frozen_until_ != Time::never(); }
  void thaw() {
    frozen_until_ = Time::never();
    std::ranges::fill(recycled_, RecycledEvs());
    exploring_ = kPacketsThatExplore;
  }

  RandomEvs evs_;
  std::vector<RecycledEvs> recycled_;  // by plane
  Time frozen_until_ = Time::never();
  int exploring_ = 0;
};

}  // namespace

std::unique_ptr<PathSelector> make_reps(RandomEvs evs) { return std::make_unique<Reps>(evs); }

}  // namespace weft::mrc
