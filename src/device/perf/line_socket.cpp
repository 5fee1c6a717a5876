#include "device/perf/line_socket.h"

#include <fmt/core.h>
#include <netdb.h>
#include <poll.h>

#include <cstring>
#include <memory>
#include <thread>

#include "core/error.h"
#include "core/text/text.h"
#include "device/net/sockets/system.h"

namespace weft::perf {
namespace {

constexpr Time kConnectPatience = Time::seconds(5);
// A new socket has a new source port, which may take it round a dead path.
constexpr Time kAttemptPatience = Time::ms(400);
constexpr Time kLinePatience = Time::seconds(10);
constexpr std::size_t kLongestLine = 1024;

bool await(const Descriptor& socket, short event, Time timeout) {
  pollfd watched{socket.get(), event};
  return poll(&watched, 1, static_cast<int>(std::max(timeout, Time()) / Time::ms(1))) > 0;
}

// Returns the error, or zero.
int try_to_connect(const Descriptor& socket, const addrinfo& to, Time timeout) {
  if (::connect(socket.get(), to.ai_addr, to.ai_addrlen) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  if (!await(socket, POLLOUT, timeout)) return ETIMEDOUT;
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  return error;
}

}  // namespace

LineSocket LineSocket::connect(const std::string& host, std::uint16_t port) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first); error != 0) {
    throw InputError(fmt::format("cannot find the host {}: {}", in_quotes(host), gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  int error = 0;
  for (const net::Stopwatch watch; watch.elapsed() < kConnectPatience;) {
    for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
      Descriptor socket(::socket(entry->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
      error = socket.get() < 0
                  ? errno
                  : try_to_connect(socket, *entry, std::max(kAttemptPatience, watch.elapsed() / 2));
      if (error == 0) return LineSocket(std::move(socket));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  throw std::runtime_error(
      fmt::format("cannot reach {} port {}: {}. Does `weft perf serve --bind ADDR` run there?",
                  printable(host), port, std::strerror(error)));
}

void LineSocket::send(const std::string& line) const {
  const std::string whole = line + '\n';
  or_throw(::send(socket_.get(), whole.data(), whole.size(), MSG_NOSIGNAL), "write to the other end");
}

std::string LineSocket::receive() const {
  std::string line;
  for (const net::Stopwatch watch; line.size() < kLongestLine;) {
    if (!await(socket_, POLLIN, kLinePatience - watch.elapsed()))
      throw std::runtime_error("the other end is silent");
    char next = 0;
    if (recv(socket_.get(), &next, 1, 0) <= 0) throw std::runtime_error("the other end hung up");
    if (next == '\n') break;
    line += next;
  }
  return line;
}

bool LineSocket::has_ended() const { return await(socket_, POLLIN, Time()); }

Acceptor::Acceptor(const net::Address& address, std::uint16_t port)
    : socket_(net::open_socket(address.family(), SOCK_STREAM)) {
  net::set_option(socket_, SOL_SOCKET, SO_REUSEADDR, 1);
  if (address.family() == AF_INET6) net::set_option(socket_, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  const net::SocketAddress local(address, port);
  if (bind(socket_.get(), local.raw(), local.size()) != 0 || listen(socket_.get(), SOMAXCONN) != 0) {
    throw InputError(
        fmt::format("cannot listen on {} port {}: {}", address.text(), port, std::strerror(errno)));
  }
}

LineSocket Acceptor::accept() const {
  for (;;) {
    if (!await(socket_, POLLIN, Time::seconds(3600))) continue;
    const int socket = accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket >= 0 || (errno != EAGAIN && errno != ECONNABORTED)) {
      return LineSocket(Descriptor(or_throw(socket, "accept a client")));
    }
  }
}

}  // namespace weft::perf
