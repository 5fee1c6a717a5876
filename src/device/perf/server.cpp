#include "device/perf/server.h"

#include <fmt/core.h>

#include <future>
#include <list>

#include "core/error.h"
#include "device/perf/protocol.h"

namespace weft::perf {
namespace {

// Each client has a ring of buffers, so this bounds the memory.
constexpr std::size_t kMostClients = 64;
constexpr Time kRenewalAge = Time::seconds(3600) * 24;
constexpr Time kLongestSilence = Time::seconds(60);

void verify_stream(net::Channel& channel, const LineSocket& client, ClientResult& served) {
  const Stream stream(channel.qp_info());
  net::Stopwatch silence;
  for (std::uint64_t message = 0;;) {
    const std::optional<net::Completion> completion = channel.wait(Time::ms(200));
    if (!completion) {
      if (client.has_ended() || silence.elapsed() > kLongestSilence)
        throw std::runtime_error("the client has gone");
      continue;
    }
    silence = {};
    if (completion->status != net::Status::kSuccess) throw std::runtime_error("the connection failed");
    if (completion->kind == net::Completion::Kind::kWrite) continue;
    const std::uint32_t length = completion->length;
    if (length == 0) return;
    const bool right = length <= kMessageSize &&
                       stream.matches(message, channel.buffer().subspan(slot_offset(message), length));
    if (right) {
      served.verified += Bytes(length);
    } else {
      served.failure = "some bytes were wrong";
    }
    channel.post_receives(1);
    channel.write(message++, 0, 0, right ? length : 0);
    // A client that takes no answers must not make them pile up.
    if (channel.outstanding() > std::size_t{kSlots} * 64)
      throw std::runtime_error("the client does not listen");
  }
}

ClientResult turn_away(const LineSocket& client) {
  const std::string cause =
      fmt::format("{} clients are being served, which is the limit; try again later", kMostClients);
  try {
    client.send(refusal(cause));
  } catch (const std::runtime_error& error) {
    return {"a client", Bytes(), error.what()};
  }
  return {"a client", Bytes(), cause};
}

}  // namespace

Server::Server(net::Options options, const net::Address& address, std::uint16_t port)
    : options_(std::move(options)), acceptor_(address, port) {
  if (!options_.addresses.empty() || !address.is_wildcard()) only_device_ = device_at(address);
}

std::shared_ptr<net::Device> Server::device_at(const net::Address& local) {
  const std::lock_guard lock(mutex_);
  // A device's clock runs out after some weeks, so an old device is replaced while no client uses it.
  if (only_device_.use_count() == 1 && only_device_->lock()->now() > kRenewalAge) {
    only_device_.reset();
    only_device_ = std::make_shared<net::Device>(with_default_address(options_, local));
  }
  if (only_device_) return only_device_;
  std::erase_if(devices_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<net::Device> device = devices_[local].lock();
  if (!device)
    devices_[local] = device = std::make_shared<net::Device>(with_default_address(options_, local));
  return device;
}

ClientResult Server::serve(const LineSocket& client) {
  ClientResult served{"a client"};
  try {
    try {
      const std::string line = client.receive();
      const std::shared_ptr<net::Device> device = device_at(client.local_address());
      const net::Channel::QpInfo qp_info = read_introduction(line, *device);
      served.client = qp_info.device.addresses[0].text();
      net::Channel channel(*device, kRingSize);
      channel.post_receives(kSlots + 1);
      channel.connect(qp_info);
      client.send(introduction(*device, channel.qp_info()));
      verify_stream(channel, client, served);
    } catch (const InputError& error) {
      client.send(refusal(error.what()));
      throw;
    }
  } catch (const std::runtime_error& error) {
    served.failure = error.what();
  }
  return served;
}

void Server::serve_all(const std::function<void(const ClientResult&)>& report) {
  std::list<std::future<void>> clients;
  for (;;) {
    LineSocket client = acceptor_.accept();
    clients.remove_if([](const std::future<void>& served) {
      return served.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    if (clients.size() == kMostClients) {
      report(turn_away(client));
      continue;
    }
    clients.push_back(std::async(std::launch::async,
                                 [this, &report, socket = std::move(client)] { report(serve(socket)); }));
  }
}

}  // namespace weft::perf
