#include "device/lab/lab.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <stdexcept>

#include "core/text/quantity_text.h"
#include "core/text/text.h"
#include "device/lab/hosts/frame_socket.h"
#include "device/lab/hosts/launcher.h"
#include "device/lab/live_fabric.h"
#include "device/net/sockets/system.h"

namespace weft::lab {
namespace {

// While the fabric is busy the lab wakes this often, and not for every frame and hop. Frames keep the times
// at which they were sent, so this delays their delivery but costs no link any capacity.
constexpr Time kTick = Time::us(150);
// A fabric that cannot keep up must still leave time to look at the commands.
constexpr Time kLongestPass = Time::ms(2);
constexpr Time kCheckInterval = Time::seconds(1);
// The longest that a lab may last, which keeps its clock well inside the range of Time.
constexpr Time kLongestLab = kFaultOrigin * 20;

class Session {
 public:
  Session(const Plan& plan, const Options& options)
      : plan_(plan),
        options_(options),
        fabric_(plan),
        namespaces_(plan),
        socket_(plan.interface_mtu),
        launcher_(plan, namespaces_, options.output_to_stderr) {
    for (const std::string& warning : namespaces_.warnings()) options.warn(warning);
    for (std::uint32_t host = 0; host < plan.hosts.size(); ++host) {
      for (PortIndex port = 0; port < plan.hosts[host].ports; ++port)
        links_.push_back({{HostIndex{host}, port}});
    }
    // The timer slack is lowered only after the launcher has forked, so that the commands do not inherit it.
    prctl(PR_SET_TIMERSLACK, 1000UL);
  }

  Outcome run() {
    while (!exit_status_) {
      const Time now = clock();
      if (now > kLongestLab) throw std::runtime_error("the lab's clock has run out after 19 days");
      pass(now);
      if (now >= next_check_) check_punctuality(now);
      sleep(now);
    }
    Outcome outcome = fabric_.outcome();
    outcome.exit_status = *exit_status_;
    if (ended_at_) outcome.time = *ended_at_ - kFaultOrigin;
    punctuality_.missed_frames = socket_.missed() + outcome.punctuality.missed_frames;
    outcome.punctuality = punctuality_;
    warn_if_late();
    return outcome;
  }

 private:
  struct Link {
    HostPort port;
    fabric::Link::Carrier carrier{.until = Time()};
  };

  Time clock() const { return origin_ + since_origin_.elapsed(); }

  void pass(Time now) {
    socket_.receive(
        [&](HostPort from, wire::ByteView frame, Time age) { fabric_.send(from, frame, now - age); });
    const Time end = std::min(now, fabric_.next_event() + kLongestPass);
    punctuality_.worst_lag = std::max(punctuality_.worst_lag, now - end);
    deliver(fabric_.run_until(end));
    update_carriers(end);
  }

  void deliver(std::vector<Delivery> deliveries) {
    if (deliveries.empty()) return;
    socket_.send(deliveries);
    const Time now = clock();
    for (const Delivery& delivery : deliveries) {
      const Time lag = now - std::max(delivery.due, origin_);
      ++punctuality_.frames;
      if (lag > Punctuality::kLate) ++punctuality_.late_frames;
      punctuality_.worst_lag = std::max(punctuality_.worst_lag, lag);
    }
  }

  void update_carriers(Time now) {
    if (now < next_carrier_change_) return;
    next_carrier_change_ = Time::never();
    for (Link& link : links_) {
      const bool was_up = std::exchange(link.carrier, fabric_.carrier(link.port, now)).up;
      if (link.carrier.up != was_up) namespaces_.set_carrier(link.port, link.carrier.up);
      next_carrier_change_ = std::min(next_carrier_change_, link.carrier.until);
    }
  }

  void sleep(Time pass_start) {
    const Time next = std::min(fabric_.next_event(), next_carrier_change_);
    const bool behind = next + kTick < pass_start;
    const bool busy = next < pass_start + kTick;
    const Time wake = behind ? pass_start : std::clamp(next, pass_start + kTick, pass_start + kCheckInterval);
    const timespec limit = net::to_timespec(std::max(wake - clock(), Time()));
    std::array<pollfd, 3> watched{{{launcher_.signal_descriptor(), POLLIN},
                                   {launcher_.event_descriptor(), POLLIN},
                                   {busy ? -1 : socket_.descriptor(), POLLIN}}};
    if (ppoll(watched.data(), watched.size(), &limit, nullptr) <= 0) return;
    if (watched[0].revents != 0) launcher_.pass_signal_on();
    if (watched[1].revents != 0) handle(launcher_.next_event());
  }

  void handle(const Launcher::Event& event) {
    if (event.kind == Launcher::Event::Kind::kLastIsReady) {
      start_fault_clock();
      launcher_.release_last();
    } else if (event.kind == Launcher::Event::Kind::kAllGone) {
      exit_status_ = event.status;
    } else if (event.command + 1 == plan_.commands.size()) {
      ended_at_ = clock();
    } else if (event.status != 0) {
      const Command& command = plan_.commands[event.command];
      options_.warn(
          fmt::format("{} on {} ended with status {}", in_quotes(command.text), command.host, event.status));
    }
  }

  // Jumps the fabric's clock to kFaultOrigin. Frames that are in flight arrive at once.
  void start_fault_clock() {
    pass(clock());
    std::vector<Delivery> deliveries = fabric_.run_until(kFaultOrigin);
    socket_.send(deliveries);
    update_carriers(kFaultOrigin);
    origin_ = kFaultOrigin;
    since_origin_ = {};
  }

  // Warns while the lab still runs if it falls behind, but only once there are enough frames to judge by.
  void check_punctuality(Time now) {
    constexpr std::uint64_t kEnoughFrames = 10'000;
    next_check_ = now + kCheckInterval;
    punctuality_.missed_frames = socket_.missed();
    if (punctuality_.frames >= kEnoughFrames || punctuality_.worst_lag >= kCheckInterval) warn_if_late();
  }

  void warn_if_late() {
    if (punctuality_.kept_real_time() || std::exchange(warned_, true)) return;
    options_.warn(fmt::format(
        "the lab cannot keep real time: it fell up to {:.0f} ms behind, was over {} late with {} of {}, and "
        "missed {}. Lower cluster.nic_rate, or free a core",
        punctuality_.worst_lag.in_us() / 1000, to_text(Punctuality::kLate), grouped(punctuality_.late_frames),
        counted(punctuality_.frames, "frame"), grouped(punctuality_.missed_frames)));
  }

  const Plan& plan_;
  const Options& options_;
  LiveFabric fabric_;
  Namespaces namespaces_;
  FrameSocket socket_;
  Launcher launcher_;
  net::Stopwatch since_origin_;
  Time origin_;  // on the fabric's clock
  std::vector<Link> links_;
  Time next_carrier_change_;
  Time next_check_;
  Punctuality punctuality_;
  bool warned_ = false;
  std::optional<Time> ended_at_;
  std::optional<int> exit_status_;
};

}  // namespace

Outcome run(const Plan& plan, const Options& options) {
  // If whoever started the lab ignores this signal, no child's status could be had.
  std::signal(SIGCHLD, SIG_DFL);
  return Session(plan, options).run();
}

}  // namespace weft::lab
