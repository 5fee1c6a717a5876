#include "device/api/verbs_objects.h"

#include <bit>
#include <cstring>

#include "core/ids.h"
#include "device/api/adapter.h"

namespace weft::api {

VerbsContext::VerbsContext(ibv_device& listed)
    : ibv_context{.device = &listed, .cmd_fd = -1, .num_comp_vectors = 1},
      adapter_(Adapter::open()),
      events_(std::make_shared<EventQueue>()) {
  async_fd = events_->fd();
  const net::Device::Access nic = adapter_->device.lock();
  adapter_->port_watchers.insert(events_.get());
}

VerbsContext::~VerbsContext() {
  const net::Device::Access nic = adapter_->device.lock();
  adapter_->port_watchers.erase(events_.get());
}

VerbsContext* VerbsContext::from(ibv_context* context) {
  const bool ours = context->cmd_fd == -1 && std::strcmp(context->device->name, kDeviceName) == 0;
  return ours ? static_cast<VerbsContext*>(context) : nullptr;
}

ibv_gid VerbsContext::gid() const {
  return std::bit_cast<ibv_gid>(adapter_->device.attachment().ports[0].address.gid());
}

std::uint8_t VerbsContext::ports() const { return static_cast<std::uint8_t>(adapter_->planes()); }

bool VerbsContext::is_up(std::uint8_t port) const {
  return (adapter_->device.lock()->ports().up() & plane_bit(port - 1U)) != 0;
}

ibv_mtu VerbsContext::mtu() const {
  return static_cast<ibv_mtu>(IBV_MTU_256 +
                              std::countr_zero(adapter_->device.attachment().mtu / net::kSmallestMtu));
}

int VerbsContext::most_qps() { return net::kMostQps; }

std::uint32_t VerbsContext::add_region(const ibv_pd& domain, std::span<std::uint8_t> bytes,
                                       std::uint64_t address, bool remote_write) {
  return index_of(
      adapter_->device.lock()->memory().add({bytes, address, net::Domain{domain.handle}, remote_write}));
}

void VerbsContext::remove_region(std::uint32_t key) {
  adapter_->device.lock()->memory().remove(net::Key{key});
}

}  // namespace weft::api
