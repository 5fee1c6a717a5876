// Two endpoints on a virtual clock, joined by a network that loses, duplicates, delays, trims and corrupts
// packets and goes dark for a while. Corruption is what the iCRC makes of it: a packet that is not handed on.
#include <functional>
#include <map>

#include "core/random.h"
#include "network/mrc/fixture.h"

namespace weft::mrc {
namespace {

class Schedule {
 public:
  explicit Schedule(std::uint64_t seed)
      : random_(mix(seed)),
        config_(draw_config(random_)),
        first_psn_(Psn::kMask - random_.below(60)),
        requestor_(config_, first_psn_, 1 + random_.below(20), seed, Time()),
        responder_(config_, first_psn_),
        loss_(random_.unit() * 0.2),
        corruption_(random_.unit() * 0.05),
        duplication_(random_.unit() * 0.2),
        trimming_(random_.unit() * 0.2),
        jitter_(Time::us(random_.below(60))),
        outage_from_(Time::us(random_.below(100))),
        outage_until_(outage_from_ + Time::us(random_.below(3000))),
        dead_path_(random_.below(20)) {}

  void run() {
    post_messages();
    for (pump(); !events_.empty() || requestor_.next_deadline() != Time::never(); pump()) {
      ASSERT_LT(now_, Time::seconds(5)) << "it hangs";
      if (events_.empty() || requestor_.next_deadline() <= events_.begin()->first) {
        now_ = requestor_.next_deadline();
        requestor_.handle_timeout(now_, counters);
      } else {
        const auto event = events_.extract(events_.begin());
        now_ = event.key();
        event.mapped()();
      }
    }
    EXPECT_EQ(completed_, ends_.size());
    EXPECT_EQ(immediates_, expected_immediates_);
    EXPECT_EQ(std::count(placed_.begin(), placed_.end(), 1), placed_.size());
    EXPECT_TRUE(requestor_.idle());
  }

  Counters counters;

 private:
  static Config draw_config(Random& random) {
    Config config = test_config();
    config.mtu = 256;
    config.max_immediates = 1 + random.below(4);
    config.sack_threshold = random.below(3) * 4096;
    const auto controllers = congestion::controller_types();
    config.congestion =
        controllers[random.below(static_cast<std::uint32_t>(controllers.size()))].defaults(Rate::gbps(10));
    config.congestion.needs_credits = false;  // they are the NIC's to grant
    config.congestion.base_rtt = kRtt;
    const auto selectors = selector_types();
    config.evs.make_selector = selectors[random.below(static_cast<std::uint32_t>(selectors.size()))].make;
    config.congestion.nscc = congestion::NsccConfig::derive(Rate::gbps(10), kRtt, Bytes(256), true);
    return config;
  }

  void post_messages() {
    std::uint64_t address = 0;
    for (std::uint32_t id = 0, count = 4 + random_.below(10); id < count; ++id) {
      const std::uint32_t length =
          id == 1 ? 16'000 + random_.below(30'000) : random_.below(3) * random_.below(900);
      const bool immediate = random_.chance(0.7);
      requestor_.post({id, address, length, immediate ? std::optional(id) : std::nullopt});
      if (immediate) expected_immediates_.push_back(id);
      ends_.push_back(address += length);
    }
    placed_.resize(address);
  }

  void carry(Ev ev, const std::function<void()>& arrive) {
    if ((now_ >= outage_from_ && now_ < outage_until_) || ev == Ev(0, dead_path_)) return;
    for (int copies = random_.chance(duplication_) ? 2 : 1; copies > 0; --copies) {
      if (random_.chance(loss_) || random_.chance(corruption_)) continue;
      events_.emplace(now_ + kRtt / 2 + jitter_.scaled(random_.unit() * random_.unit()), arrive);
    }
  }

  void send_sack(const Sack& sack) {
    carry(sack.entropy, [this, sack] { requestor_.handle_sack(now_, sack, counters); });
  }

  void expect_placed_through(std::uint64_t message) {
    const auto end = placed_.begin() + static_cast<std::ptrdiff_t>(ends_.at(message));
    EXPECT_EQ(std::find(placed_.begin(), end, 0), end) << "message " << message << " completed too soon";
  }

  void receive(const Transmission& packet) {
    const Write& write = packet.write;
    if (random_.chance(trimming_)) {
      const auto nack = responder_.handle_trimmed(write, packet.ev, random_.chance(0.5));
      if (nack) carry(packet.ev, [this, nack] { requestor_.handle_nack(now_, *nack); });
      return;
    }
    const bool marked = random_.chance(0.1);
    const Responder::Verdict verdict = responder_.handle_write(write, marked);
    if (verdict.duplicate) ++counters.duplicates;
    for (std::uint32_t byte = 0; verdict.place && byte < write.payload; ++byte)
      ++placed_.at(write.address + byte);
    while (const auto immediate = responder_.poll_immediate()) {
      expect_placed_through(*immediate);
      immediates_.push_back(*immediate);
    }
    if (verdict.sack) send_sack(responder_.make_sack(write, packet.ev, marked));
    if (verdict.ack)
      carry(packet.ev, [this, ack = responder_.make_ack()] { requestor_.handle_ack(now_, ack); });
  }

  void pump() {
    while (const auto completion = requestor_.poll_completion()) {
      EXPECT_EQ(completion->status, CompletionStatus::kSuccess);
      EXPECT_EQ(completion->id, completed_++);
      expect_placed_through(completion->id);
    }
    while (const auto probe = requestor_.poll_probe(now_, counters)) {
      carry(probe->ev,
            [this, probe] { send_sack(responder_.handle_probe(probe->message, probe->ev, false)); });
    }
    while (requestor_.ready()) {
      const Transmission packet = requestor_.poll_transmit(now_, kAnyPort);
      carry(packet.ev, [this, packet] { receive(packet); });
    }
  }

  Random random_;
  Config config_;
  Psn first_psn_;
  Requestor requestor_;
  Responder responder_;
  double loss_;
  double corruption_;
  double duplication_;
  double trimming_;
  Time jitter_;
  Time outage_from_;
  Time outage_until_;
  std::uint32_t dead_path_;
  Time now_;
  std::multimap<Time, std::function<void()>> events_;
  std::vector<std::uint64_t> ends_;  // of each message in the responder's memory
  std::vector<std::uint8_t> placed_;
  std::vector<std::uint32_t> immediates_;
  std::vector<std::uint32_t> expected_immediates_;
  std::uint64_t completed_ = 0;
};

void check_seeds(std::uint64_t first, std::uint64_t end) {
  Counters sum;
  for (std::uint64_t seed = first; seed < end && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    Schedule schedule(seed);
    schedule.run();
    sum += schedule.counters;
  }
  EXPECT_GT(sum.timeouts, 0);
  EXPECT_GT(sum.duplicates, 0);
  EXPECT_GT(sum.evs_restored, 0);
}

TEST(Schedules, EveryByteIsPlacedOnceAndImmediatesCompleteInOrder) { check_seeds(0, 100); }
TEST(SchedulesSlow, EveryByteIsPlacedOnceAndImmediatesCompleteInOrder) { check_seeds(100, 2000); }

}  // namespace
}  // namespace weft::mrc
