#include "device/lab/hosts/frame_socket.h"

#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <atomic>
#include <bit>
#include <chrono>
#include <cstring>
#include <vector>

#include "device/lab/hosts/host_config.h"
#include "device/net/sockets/batches.h"

namespace weft::lab {
namespace {

// The ring holds a fifth of a second of 4 KiB frames and their acknowledgements at 400 Mb/s.
constexpr std::uint32_t kSlots = 4096;
constexpr std::uint32_t kRoomForSlotHeader = 128;
constexpr std::size_t kAddressInSlot =
    divide_up<std::size_t>(sizeof(tpacket2_hdr), TPACKET_ALIGNMENT) * TPACKET_ALIGNMENT;

template <class Option>
void set_packet_option(const Descriptor& socket, int name, const Option& value) {
  or_throw(setsockopt(socket.get(), SOL_PACKET, name, &value, sizeof value), "set up the packet socket");
}

Time age_of(const tpacket2_hdr& slot, std::chrono::nanoseconds wall_clock) {
  using namespace std::chrono_literals;
  const std::chrono::nanoseconds age =
      wall_clock - std::chrono::seconds(slot.tp_sec) - std::chrono::nanoseconds(slot.tp_nsec);
  // The kernel stamps frames with the wall clock, which can jump, so the age is clamped.
  return Time::ns(std::clamp<std::chrono::nanoseconds>(age, 0s, 1s).count());
}

}  // namespace

FrameSocket::FrameSocket(std::uint32_t mtu)
    : socket_(or_throw(socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0), "open a packet socket")),
      slot_size_(std::bit_ceil(mtu + kRoomForSlotHeader)) {
  const std::uint32_t block = std::max(slot_size_, static_cast<std::uint32_t>(sysconf(_SC_PAGESIZE)));
  set_packet_option(socket_, PACKET_VERSION, int{TPACKET_V2});
  set_packet_option(socket_, PACKET_QDISC_BYPASS, 1);
  set_packet_option(socket_, PACKET_RX_RING,
                    tpacket_req{block, kSlots * slot_size_ / block, slot_size_, kSlots});
  const sockaddr_ll everywhere{.sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_ALL)};
  or_throw(bind(socket_.get(), reinterpret_cast<const sockaddr*>(&everywhere), sizeof everywhere),
           "bind the packet socket");
  void* const ring =
      mmap(nullptr, std::size_t{kSlots} * slot_size_, PROT_READ | PROT_WRITE, MAP_SHARED, socket_.get(), 0);
  or_throw(ring == MAP_FAILED ? -1 : 0, "map the packet ring");
  ring_ = static_cast<std::uint8_t*>(ring);
}

FrameSocket::~FrameSocket() { munmap(ring_, std::size_t{kSlots} * slot_size_); }

void FrameSocket::receive(const Reader& read) {
  const std::chrono::nanoseconds wall_clock = std::chrono::system_clock::now().time_since_epoch();
  for (std::uint32_t taken = 0; taken < kSlots; ++taken, next_slot_ = (next_slot_ + 1) % kSlots) {
    std::uint8_t* const bytes = ring_ + std::size_t{next_slot_} * slot_size_;
    auto& slot = *reinterpret_cast<tpacket2_hdr*>(bytes);
    const std::atomic_ref status(slot.tp_status);
    if ((status.load(std::memory_order_acquire) & TP_STATUS_USER) == 0) return;
    sockaddr_ll from{};
    std::memcpy(&from, bytes + kAddressInSlot, sizeof from);
    if (slot.tp_snaplen < slot.tp_len) {
      ++missed_;
    } else if (from.sll_pkttype != PACKET_OUTGOING) {
      read(port_of_cable(from.sll_ifindex), {bytes + slot.tp_mac, slot.tp_snaplen}, age_of(slot, wall_clock));
    }
    status.store(TP_STATUS_KERNEL, std::memory_order_release);
  }
}

void FrameSocket::send(std::span<Delivery> deliveries) {
  std::vector<sockaddr_ll> addresses(deliveries.size());
  std::vector<iovec> contents(deliveries.size());
  std::vector<mmsghdr> messages(deliveries.size());
  for (std::size_t index = 0; index < deliveries.size(); ++index) {
    Delivery& delivery = deliveries[index];
    addresses[index] = {.sll_family = AF_PACKET, .sll_ifindex = cable_index(delivery.to)};
    contents[index] = {delivery.frame.data(), delivery.frame.size()};
    messages[index].msg_hdr = {.msg_name = &addresses[index],
                               .msg_namelen = sizeof(sockaddr_ll),
                               .msg_iov = &contents[index],
                               .msg_iovlen = 1};
  }
  const auto count_miss = [&](std::size_t /*frame*/) {
    // These errors mean that the host has turned its interface off, so the lab is not to blame for the loss.
    if (errno != ENETDOWN && errno != ENOBUFS && errno != ENXIO) ++missed_;
  };
  net::send_batch(socket_.get(), messages, count_miss, MSG_DONTWAIT);
}

std::uint64_t FrameSocket::missed() {
  tpacket_stats since_last{};
  socklen_t size = sizeof since_last;
  or_throw(getsockopt(socket_.get(), SOL_PACKET, PACKET_STATISTICS, &since_last, &size),
           "read the packet socket's counters");
  return missed_ += since_last.tp_drops;
}

}  // namespace weft::lab
