// DCTCP (Alizadeh et al., SIGCOMM 2010) in a NIC, as the HPCC paper compared with it: paced, and without a
// slow start. It cuts in proportion to the share of its packets that are marked.
#include "network/congestion/controller_box.h"
#include "network/congestion/rate_controller.h"

namespace weft::congestion {
namespace {

class Dctcp final : public RateController {
 public:
  using RateController::RateController;

  void on_ack(Time /*now*/, const Ack& ack) override {
    acknowledged_ += ack.received;
    if (ack.marked) marked_ += ack.received;
    const bool ends_round = round_.ends_with(ack);
    if (ends_round) {
      round_.begin(ack);
      // The first acknowledgement only begins the first round.
      if (std::exchange(has_begun_, true))
        alpha_ += kNewWeight * (ratio(Bytes(marked_), Bytes(acknowledged_)) - alpha_);
      acknowledged_ = marked_ = 0;
    }
    is_recovering_ = is_recovering_ && !recovery_.ends_with(ack);
    if (ack.marked) cut(alpha_, ack.in_flight);
    if (!ends_round || is_recovering_) return;
    // One packet more in each round trip.
    const Config& own = config();
    set_rate(current() + own.line_rate.scaled(own.nscc.full_packet / own.nscc.max_window));
  }

  // A loss halves the rate, as in TCP.
  void on_trim(Time /*now*/, std::int64_t /*size*/, std::int64_t in_flight) override { cut(1, in_flight); }
  void on_loss(Time /*now*/, std::int64_t size) override {
    cut(1, std::max(size, static_cast<std::int64_t>(window())));
  }

 private:
  static constexpr double kNewWeight = 1.0 / 16;

  // Once for all that is in flight.
  void cut(double severity, std::int64_t in_flight) {
    if (std::exchange(is_recovering_, true)) return;
    set_rate(current().scaled(1 - severity / 2));
    recovery_.begin({.in_flight = in_flight});
  }

  Round round_;
  Round recovery_;
  double alpha_ = 1;
  std::int64_t acknowledged_ = 0;  // in this round
  std::int64_t marked_ = 0;
  bool has_begun_ = false;
  bool is_recovering_ = false;
};

ControllerBox make_dctcp(const Config& config, Time /*now*/) { return ControllerBox::of<Dctcp>(config); }

}  // namespace

Config dctcp_defaults(Rate line_rate) {
  const Bytes threshold = line_rate.bytes_in(Time::us(24));  // 30 KB for each 10 Gb/s
  return {.make_controller = make_dctcp,
          .gives_window = true,
          .gives_rate = true,
          .needs_acks = true,
          .needs_every_ack = true,
          .line_rate = line_rate,
          .window_in_bdps = 1,
          .ecn = {.kmin = threshold, .kmax = threshold, .pmax = 1}};
}

}  // namespace weft::congestion
