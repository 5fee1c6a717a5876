// weft perf write and weft perf probe.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "device/net/channel.h"
#include "device/perf/line_socket.h"

namespace weft::perf {

// It stops at whichever comes first.
struct Amount {
  std::optional<Bytes> size;
  std::optional<Time> duration;
};

struct PlaneResult {
  std::string interface;
  bool up = false;
  net::PlaneStatistics statistics;
  std::uint32_t bad_evs = 0;  // at the end
};

struct WriteResult {
  Bytes bytes;     // acknowledged
  Bytes verified;  // by the server
  Time elapsed;    // from the first write to the last acknowledgement
  Time longest_stall;
  std::vector<Time> latencies;  // of single small writes beforehand, sorted
  Counters counters;
  net::SendErrors send_errors;
  std::vector<PlaneResult> planes;
  std::optional<std::string> failure;

  double goodput_gbps() const { return elapsed == Time() ? 0 : bytes.real() * 8e-9 / elapsed.in_seconds(); }
};

struct PathResult {
  Ev ev;
  std::string route;
  std::optional<Time> round_trip;  // empty if it is dead
};

class Client {
 public:
  // Throws an InputError if the two ends do not match, and a std::runtime_error if there is no server.
  Client(const net::Options& options, const std::string& host, std::uint16_t port);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  // A client does one of these, once.
  WriteResult write(const Amount& amount);
  std::vector<PathResult> probe();

 private:
  net::Completion next_completion();
  void measure_latency(WriteResult& result);
  void transfer(const Amount& amount, WriteResult& result);
  void collect_statistics(WriteResult& result);
  void say_goodbye();

  LineSocket server_;
  net::Device device_;
  net::Channel channel_;
  net::Channel::QpInfo peer_;
};

}  // namespace weft::perf
