#include "device/perf/client.h"

#include <algorithm>

#include "device/perf/protocol.h"

namespace weft::perf {
namespace {

constexpr std::uint32_t kLatencyBytes = 8;
constexpr std::size_t kMostLatencySamples = 1000;
constexpr Time kLatencyTime = Time::ms(100);

// Few enough for any queue, so that the probes do not lose each other.
constexpr std::size_t kProbesAtOnce = 64;
constexpr int kProbeAttempts = 5;

std::string explain(const net::Completion& failed) {
  if (failed.send_error != 0)
    return "the kernel refuses to send: " + std::generic_category().message(failed.send_error);
  const net::Status status = failed.status;
  if (status == net::Status::kRetriesExceeded) return "the server does not answer on any path";
  return status == net::Status::kFlushed ? "the connection failed" : "the server refused a write";
}

}  // namespace

Client::Client(const net::Options& options, const std::string& host, std::uint16_t port)
    : server_(LineSocket::connect(host, port)),
      device_(with_default_address(options, server_.local_address())),
      channel_(device_, Stream::kSourceSize) {
  server_.send(introduction(device_, channel_.qp_info()));
  peer_ = read_introduction(server_.receive(), device_);
  Stream(peer_).fill(channel_.buffer());
  channel_.post_receives(kSlots);
  channel_.connect(peer_);
}

net::Completion Client::next_completion() {
  for (bool only_listening = false;;) {
    if (const auto completion = channel_.wait(device_.options().peer_timeout)) {
      if (completion->status != net::Status::kSuccess) throw std::runtime_error(explain(*completion));
      return *completion;
    }
    if (only_listening) throw std::runtime_error("the server has stopped verifying");
    // While writes are outstanding, the QP's own timeout decides when the server is gone.
    only_listening = channel_.outstanding() == 0;
  }
}

void Client::measure_latency(WriteResult& result) {
  for (const net::Stopwatch all;
       all.elapsed() < kLatencyTime && result.latencies.size() < kMostLatencySamples;) {
    const net::Stopwatch one;
    channel_.write(0, 0, kLatencyBytes);
    next_completion();
    result.latencies.push_back(one.elapsed());
  }
}

void Client::transfer(const Amount& amount, WriteResult& result) {
  const net::Stopwatch watch;
  Bytes posted;
  std::uint64_t sent = 0;
  std::uint64_t acknowledged = 0;
  std::uint64_t checked = 0;
  const auto wants_more = [&] {
    return (!amount.size || posted < *amount.size) &&
           (!amount.duration || sent == 0 || watch.elapsed() < *amount.duration);
  };
  for (;;) {
    for (; sent < std::min(acknowledged, checked) + kSlots && wants_more(); ++sent) {
      const Bytes length =
          amount.size ? std::min(*amount.size - posted, Bytes(kMessageSize)) : Bytes(kMessageSize);
      const auto size = static_cast<std::uint32_t>(length.count());
      channel_.write_to(slot_offset(sent), sent, Stream::offset_of(sent), size, 0);
      posted += length;
    }
    if (std::min(acknowledged, checked) >= sent) return;
    const net::Completion completion = next_completion();
    if (completion.kind == net::Completion::Kind::kWrite) {
      ++acknowledged;
      result.bytes += Bytes(completion.length);
      result.elapsed = watch.elapsed();
    } else {
      ++checked;
      result.verified += Bytes(completion.immediate);
      channel_.post_receives(1);
    }
  }
}

void Client::collect_statistics(WriteResult& result) {
  const net::Device::Access nic = device_.lock();
  const net::QpStatistics& statistics = channel_.qp().statistics();
  result.counters = statistics.counters;
  result.send_errors = nic->ports().backend().send_errors();
  result.longest_stall = statistics.longest_stall;
  for (std::uint32_t plane = 0; plane < nic->ports().count(); ++plane) {
    result.planes.push_back({nic->attachment().ports[plane].interface.name,
                             (nic->ports().up() & plane_bit(plane)) != 0, statistics.planes[plane]});
  }
  for (const Ev ev : channel_.qp().sender()->evs().assumed_bad()) ++result.planes[ev.plane()].bad_evs;
}

// The server may be gone before its acknowledgement has got through, so that is not waited for long.
void Client::say_goodbye() {
  channel_.write(0, 0, 0, 0);
  channel_.wait(Time::ms(500));
}

WriteResult Client::write(const Amount& amount) {
  WriteResult result;
  try {
    measure_latency(result);
    {
      const net::Device::Access nic = device_.lock();
      channel_.qp().statistics() = {};
    }
    transfer(amount, result);
    if (result.verified != result.bytes) result.failure = "the server found wrong bytes";
  } catch (const std::runtime_error& error) {
    result.failure = error.what();
  }
  std::ranges::sort(result.latencies);
  collect_statistics(result);
  say_goodbye();
  return result;
}

std::vector<PathResult> Client::probe() {
  std::vector<PathResult> paths;
  {
    const net::Device::Access nic = device_.lock();
    const net::Backend& backend = nic->ports().backend();
    const net::Address& peer = peer_.device.addresses[0];
    // Where switches hash there is no end of paths, and a QP's share of them has to do.
    const std::uint32_t most = nic->attachment().mirrored ? Ev::kMaxPaths : nic->options().evs_per_plane();
    for (std::uint32_t plane = 0; plane < nic->ports().count(); ++plane) {
      for (std::uint32_t path = 0; path < std::min(most, backend.paths_to(peer)); ++path) {
        paths.push_back({Ev(plane, path), backend.describe_path(peer, Ev(plane, path))});
      }
    }
  }
  const Time timeout = Time::ms(100) + device_.options().base_rtt * 4;
  for (int attempt = 0; attempt < kProbeAttempts; ++attempt) {
    for (auto next = paths.begin(); next != paths.end();) {
      std::vector<PathResult*> asked;
      std::vector<net::ProbeTarget> targets;
      for (; next != paths.end() && asked.size() < kProbesAtOnce; ++next) {
        if (next->round_trip) continue;
        asked.push_back(&*next);
        targets.push_back({peer_.device, next->ev});
      }
      for (const net::ProbeAnswer& answer :
           device_.probe(targets, device_.options().dscps.control, timeout)) {
        asked[answer.target]->round_trip = answer.round_trip;
      }
    }
  }
  say_goodbye();
  return paths;
}

}  // namespace weft::perf
