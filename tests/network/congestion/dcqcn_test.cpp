// Both variants of DCQCN: worked examples, a model that runs every timer, and an incast at one queue.
#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "core/error.h"
#include "core/random.h"
#include "network/roce/requestor.h"
#include "network/roce/responder.h"

namespace weft::congestion {
namespace {

TEST(Defaults, FollowTheLinkRate) {
  const auto kmin = [](int gbps) { return default_config("dcqcn", Rate::gbps(gbps)).ecn.kmin.count(); };
  EXPECT_EQ((std::vector{kmin(25), kmin(100), kmin(200), kmin(400), kmin(800)}),
            (std::vector<std::int64_t>{100'000, 400'000, 400'000, 800'000, 1'600'000}));
  const Config nic = default_config("dcqcn", Rate::gbps(400));
  EXPECT_EQ(nic.ecn.kmax, Bytes(3'200'000));
  EXPECT_EQ(nic.dcqcn.additive_step, Rate::mbps(400));
  EXPECT_EQ(nic.dcqcn.hyper_step, Rate::gbps(4));

  const Config paper = default_config("dcqcn-published", Rate::gbps(40));
  EXPECT_EQ(paper.ecn.kmin, Bytes(5'000));
  EXPECT_EQ(paper.ecn.kmax, Bytes(200'000));
  EXPECT_EQ(paper.dcqcn.byte_counter, Bytes(10'000'000));
  EXPECT_EQ(paper.dcqcn.additive_step, Rate::mbps(40));
}

TEST(Defaults, AnUnknownControllerIsAnError) {
  EXPECT_THROW(default_config("cubic", Rate::gbps(400)), InputError);
}

double gbps_at(const Controller& controller, std::int64_t us) {
  return controller.rate(Time::us(us)).in_gbps();
}

TEST(NicDcqcn, ABurstOfCutsKeepsItsTargetAndALaterCutLowersIt) {
  Config config = default_config("dcqcn", Rate::gbps(400));
  config.dcqcn.g = 0.5;
  config.dcqcn.alpha_period = config.dcqcn.decrease_period = Time::us(4);
  config.dcqcn.increase_period = Time::us(300);
  ControllerBox dcqcn = config.make_controller(config, Time());

  dcqcn->on_cnp(Time());
  EXPECT_EQ(gbps_at(*dcqcn, 3), 400);
  EXPECT_EQ(gbps_at(*dcqcn, 4), 300);  // alpha has decayed to 1/2
  dcqcn->on_cnp(Time::us(5));
  dcqcn->on_cnp(Time::us(6));
  EXPECT_EQ(gbps_at(*dcqcn, 8), 187.5);  // one cut for both, with alpha = 3/4
  EXPECT_EQ(gbps_at(*dcqcn, 307), 187.5);
  EXPECT_EQ(gbps_at(*dcqcn, 308), 293.75);  // half way to 400

  dcqcn->on_cnp(Time::us(601));
  const double cut = 293.75 * 0.75;  // alpha is 1/2 again
  const double fast = (cut + 293.75) / 2;
  const double additive = (fast + 294.15) / 2;
  EXPECT_NEAR(gbps_at(*dcqcn, 604), cut, 1e-8);
  EXPECT_NEAR(gbps_at(*dcqcn, 904), fast, 1e-8);
  EXPECT_NEAR(gbps_at(*dcqcn, 1204), additive, 1e-8);

  // The steps stay additive until the byte counter too is past fast recovery.
  double expected = additive;
  for (const double target : {294.55, 298.55}) {
    for (int packet = 0; packet < 512; ++packet) dcqcn->on_send(Time::us(1204), 4096);
    expected = (expected + target) / 2;
    EXPECT_NEAR(gbps_at(*dcqcn, 1204), expected, 1e-8);
  }
  EXPECT_EQ(dcqcn->on_send(Time::seconds(100'000), 4178), Time());
}

TEST(PublishedDcqcn, CutsAtOnceAndRecoversFastThenAdditivelyThenHyper) {
  const Config config = default_config("dcqcn-published", Rate::gbps(40));
  ControllerBox dcqcn = config.make_controller(config, Time());
  dcqcn->on_cnp(Time());
  EXPECT_EQ(gbps_at(*dcqcn, 0), 20);
  dcqcn->on_cnp(Time::us(50));
  EXPECT_EQ(gbps_at(*dcqcn, 104), 10);
  EXPECT_EQ(gbps_at(*dcqcn, 105), 15);
  EXPECT_EQ(gbps_at(*dcqcn, 270), 19.375);
  EXPECT_EQ(gbps_at(*dcqcn, 325), 19.7075);   // T = 5: half way to 20.04
  EXPECT_EQ(gbps_at(*dcqcn, 380), 19.89375);  // T = 6: half way to 20.08

  // Five expiries of the byte counter are additive and the sixth is hyper.
  double expected = 19.89375;
  for (const double target : {20.12, 20.16, 20.2, 20.24, 20.28, 20.68}) {
    for (int packet = 0; packet < 1000; ++packet) dcqcn->on_send(Time::us(380), 10'000);
    expected = (expected + target) / 2;
    EXPECT_NEAR(gbps_at(*dcqcn, 380), expected, 1e-8);
  }
}

// Both variants with real numbers, and with every timer counted down microsecond by microsecond.
class Naive {
 public:
  Naive(const Config& config, bool published)
      : config_(config.dcqcn), published_(published), line_(config.line_rate.in_gbps()) {}

  double gbps() const { return current_; }

  void tick() {
    if (!started_) return;
    if (expires(alpha_timer_, config_.alpha_period)) {
      alpha_ = (1 - config_.g) * alpha_ + (alpha_flag_ ? config_.g : 0);
      alpha_flag_ = false;
    }
    if (was_cut_ && expires(increase_timer_, config_.increase_period)) increase(timer_count_);
    if (!published_ && expires(decrease_timer_, config_.decrease_period) && decrease_flag_) cut();
  }
  void cnp() {
    if (published_) {
      cut();
      alpha_ = (1 - config_.g) * alpha_ + config_.g;
      alpha_timer_ = Time();
    } else {
      alpha_flag_ = started_;
      decrease_flag_ = true;
    }
    started_ = true;
  }
  void sent(Bytes size) {
    if (was_cut_ && expires(bytes_, config_.byte_counter, size)) increase(byte_count_);
  }

 private:
  template <class Amount>
  static bool expires(Amount& counter, Amount period, Amount step = Time::us(1)) {
    counter += step;
    if (counter < period) return false;
    counter -= period;
    return true;
  }
  void cut() {
    if (published_ || timer_count_ + byte_count_ > 0) target_ = current_;
    current_ = std::max(config_.min_rate.in_gbps(), current_ * (1 - alpha_ / 2));
    timer_count_ = byte_count_ = 0;
    increase_timer_ = Time();
    bytes_ = Bytes();
    decrease_flag_ = false;
    was_cut_ = true;
  }
  void increase(int& count) {
    ++count;
    const int f = static_cast<int>(config_.fast_recovery_steps);
    const auto [least, most] = std::minmax(timer_count_, byte_count_);
    if (least > f) {
      target_ += (published_ ? least - f : 1) * config_.hyper_step.in_gbps();
    } else if (published_ ? most >= f : most > f) {
      target_ += config_.additive_step.in_gbps();
    }
    target_ = std::min(target_, line_);
    current_ = (current_ + target_) / 2;
  }

  DcqcnConfig config_;
  bool published_;
  double line_;
  double current_ = line_;
  double target_ = line_;
  double alpha_ = 1;
  Time alpha_timer_, increase_timer_, decrease_timer_;
  Bytes bytes_;
  int timer_count_ = 0, byte_count_ = 0;
  bool started_ = false, was_cut_ = false, alpha_flag_ = false, decrease_flag_ = false;
};

void compare_with_naive(bool published) {
  Config config = default_config(published ? "dcqcn-published" : "dcqcn", Rate::gbps(100));
  config.dcqcn.byte_counter = Bytes(20'000);
  ControllerBox lazy = config.make_controller(config, Time());
  Naive naive(config, published);
  Random random(7);
  Time now;
  bool started = false;
  for (int event = 0; event < 3000; ++event) {
    const std::uint32_t silence = event == 1500 ? 1'000'000 : random.below(1U << random.below(11));
    for (std::uint32_t us = 0; us < silence; ++us) naive.tick();
    now += Time::us(silence);
    // Rates are whole bits per second, so they drift from the real numbers by a few of those.
    ASSERT_NEAR(lazy->rate(now).in_gbps(), naive.gbps(), 1e-6) << event;
    if (!started || random.chance(event % 200 < 100 ? 0.3 : 0.01)) {
      lazy->on_cnp(now);
      naive.cnp();
      started = true;
    } else {
      lazy->on_send(now, 4178);
      naive.sent(Bytes(4178));
    }
  }
}

TEST(NicDcqcn, CatchingUpEqualsRunningEveryTimer) { compare_with_naive(false); }
TEST(PublishedDcqcn, CatchingUpEqualsRunningEveryTimer) { compare_with_naive(true); }

// Senders that always have data, and one port with an unlimited queue that marks on arrival.
class Incast {
 public:
  Incast(const roce::Config& config, std::size_t senders) : congestion_(config.congestion) {
    for (std::size_t index = 0; index < senders; ++index) {
      flows_.push_back({roce::Requestor(config), roce::Responder(config)});
      flows_.back().requestor.post(roce::kMaxMessage, std::nullopt, 0);
      // NICs do not start in step.
      flows_.back().send_at = Time::ns(random_.below(1000));
    }
  }

  struct Load {
    double mean_queue_kb = 0;  // as arriving packets find it
    double gbps = 0;
  };

  Load run_until(Time end) {
    const Time start = now_;
    const Bytes queue_at_start = queue();
    Bytes arrived;
    double queue_sum = 0;
    double packets = 0;
    while (now_ < end) {
      Flow* flow = flows_.data();
      for (Flow *other = flow, *last = &flows_.back(); other <= last; ++other) {
        if (other->send_at < flow->send_at) flow = other;
      }
      now_ = flow->send_at;
      queue_sum += queue().real();
      ++packets;
      arrived += send(*flow);
    }
    return {queue_sum / packets / 1000,
            (arrived + queue_at_start - queue()).real() * 8e-9 / (now_ - start).in_seconds()};
  }

 private:
  static constexpr Time kRoundTrip = Time::us(4);

  struct Flow {
    roce::Requestor requestor;
    roce::Responder responder;
    Time send_at;
    Ring<Time> cnps;
  };

  Bytes queue() const { return congestion_.line_rate.bytes_in(std::max(Time(), port_free_at_ - now_)); }

  bool marks() {
    const EcnThresholds& ecn = congestion_.ecn;
    return queue() > ecn.kmax || random_.chance(ecn.pmax * ratio(queue() - ecn.kmin, ecn.kmax - ecn.kmin));
  }

  // Nothing is lost, so ACKs need not take their time.
  Bytes send(Flow& flow) {
    for (; !flow.cnps.empty() && flow.cnps.front() <= now_; flow.cnps.pop_front()) {
      flow.requestor.handle_cnp(flow.cnps.front());
    }
    const roce::Transmit packet = flow.requestor.poll_transmit(now_).value();
    const Time duration = congestion_.line_rate.time_for(Bytes(packet.wire_bytes));
    const bool marked = marks();
    port_free_at_ = std::max(port_free_at_, now_) + duration;
    if (flow.responder.handle_write(port_free_at_, packet.header, marked).send_cnp) {
      flow.cnps.push_back(port_free_at_ + kRoundTrip);
    }
    if (const std::optional<roce::Ack> ack = flow.responder.poll_ack()) flow.requestor.handle_ack(now_, *ack);
    flow.send_at = std::max(now_ + duration, flow.requestor.ready_at());
    return Bytes(packet.wire_bytes);
  }

  Config congestion_;
  Random random_{1};
  std::vector<Flow> flows_;
  Time now_;
  Time port_free_at_;
};

TEST(IncastSlow, PublishedDcqcnKeepsTheQueueShortAndTheLinkBusy) {
  const roce::Config config{.mtu = 1024, .congestion = default_config("dcqcn-published", Rate::gbps(40))};
  for (const std::size_t senders : {2U, 8U, 19U}) {
    Incast incast(config, senders);
    incast.run_until(Time::ms(200));
    const Incast::Load load = incast.run_until(Time::ms(300));
    EXPECT_LE(load.mean_queue_kb, 120) << senders;
    EXPECT_GE(load.gbps, 37.5) << senders;
  }
}

}  // namespace
}  // namespace weft::congestion
