// weft perf serve: verifies what its clients write. Its device answers their probes.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "device/net/device.h"
#include "device/perf/line_socket.h"

namespace weft::perf {

struct ClientResult {
  std::string client;
  Bytes verified;
  std::optional<std::string> failure;
};

class Server {
 public:
  // Throws an InputError if it cannot listen there, or cannot open the device.
  Server(net::Options options, const net::Address& address, std::uint16_t port);

  std::uint16_t port() const { return acceptor_.port(); }

  ClientResult serve_one() { return serve(acceptor_.accept()); }
  // Serves many clients at once, and calls `report` from the thread of each.
  [[noreturn]] void serve_all(const std::function<void(const ClientResult&)>& report);

 private:
  ClientResult serve(const LineSocket& client);
  std::shared_ptr<net::Device> device_at(const net::Address& local);

  net::Options options_;
  Acceptor acceptor_;
  std::mutex mutex_;
  // With a wildcard address there is one for each address that a client is using.
  std::map<net::Address, std::weak_ptr<net::Device>> devices_;
  std::shared_ptr<net::Device> only_device_;
};

}  // namespace weft::perf
