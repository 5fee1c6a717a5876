// An example of a load balancer: of two ports drawn at random, the one with the shorter queue.
#include "core/random.h"
#include "network/fabric/packet/port_picker.h"

namespace weft::fabric {
namespace {

class TwoChoices final : public PortPicker {
 public:
  explicit TwoChoices(std::uint64_t random_key) : random_(random_key) {}

  std::uint16_t pick(const Packet& /*packet*/, std::span<const std::uint16_t> ports,
                     std::span<const PortLoad> loads) override {
    const auto count = static_cast<std::uint32_t>(ports.size());
    const std::uint32_t first = random_.below(count);
    const std::uint16_t one = ports[first];
    const std::uint16_t other = ports[(first + 1 + random_.below(count - 1)) % count];
    return loads[other].queued < loads[one].queued ? other : one;
  }

 private:
  Random random_;
};

}  // namespace

std::unique_ptr<PortPicker> make_two_choices(const DlbSettings& /*dlb*/, std::span<const Rate> /*port_rates*/,
                                             std::uint64_t random_key) {
  return std::make_unique<TwoChoices>(random_key);
}

}  // namespace weft::fabric
