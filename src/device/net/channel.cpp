#include "device/net/channel.h"

#include <algorithm>
#include <atomic>

namespace weft::net {

Channel::Channel(Device& device, std::size_t buffer_size) : device_(&device), buffer_(buffer_size) {
  static std::atomic<std::uint32_t> domains;
  const Domain domain{++domains};
  const auto completed = [this](const Completion& completion) {
    {
      const std::lock_guard lock(mutex_);
      completions_.push_back(completion);
    }
    completed_.notify_one();
  };
  const Device::Access nic = device.lock();
  qp_ = &nic->create_qp(domain, {completed});
  qp_->features().dynamic_mpr = true;
  qp_info_ = {.device = nic->locate(nic->attachment().ports[0].address, qp_->number()),
              .qp = qp_->number(),
              .first_psn = Psn(secret_bits()),
              .mtu = nic->attachment().mtu,
              .key = nic->memory().add({buffer_, 0, domain, true})};
}

Channel::~Channel() {
  const Device::Access nic = device_->lock();
  nic->destroy_qp(*qp_);
  nic->memory().remove(qp_info_.key);
}

void Channel::connect(const QpInfo& peer, SendSetup setup) {
  peer_key_ = peer.key;
  setup.first_psn = qp_info_.first_psn;
  setup.mpr = 1;  // until the peer says how much room it has
  const Device::Access nic = device_->lock();
  nic->connect(*qp_, {peer.device, peer.qp, peer.first_psn, std::min(qp_info_.mtu, peer.mtu)});
  qp_->start_sending(setup, nic->now());
}

void Channel::write_to(std::uint64_t place, std::uint64_t id, std::uint64_t offset, std::uint32_t length,
                       std::optional<std::uint32_t> immediate) {
  WriteRequest request{.id = id,
                       .segments = {{offset, length, qp_info_.key}},
                       .remote_address = place,
                       .remote_key = peer_key_,
                       .immediate = immediate};
  device_->lock()->post_write(*qp_, std::move(request));
}

void Channel::post_receives(std::uint32_t count) {
  const Device::Access nic = device_->lock();
  for (std::uint32_t index = 0; index < count; ++index) nic->post_receive(*qp_, index);
}

std::size_t Channel::outstanding() {
  const Device::Access nic = device_->lock();
  return qp_->sender()->outstanding();
}

std::optional<Completion> Channel::wait(Time timeout) {
  std::unique_lock lock(mutex_);
  for (const Stopwatch watch; completions_.empty();) {
    lock.unlock();
    const bool drove = watch.elapsed() < std::min(timeout, kHostDelay) && device_->drive(kHostDelay);
    if (!drove) device_->stop_driving();
    lock.lock();
    if (!drove) break;
  }
  if (!completed_.wait_for(lock, to_chrono(timeout), [&] { return !completions_.empty(); }))
    return std::nullopt;
  const Completion completion = completions_.front();
  completions_.pop_front();
  return completion;
}

}  // namespace weft::net
