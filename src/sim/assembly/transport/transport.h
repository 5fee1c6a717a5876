// One kind of NIC: how its settings are derived, and how hosts are made with it. It knows nothing of the
// switches but their settings.
#pragma once

#include <memory>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "network/roce/config.h"
#include "sim/host/gse_nic.h"
#include "sim/host/hosts_with.h"
#include "sim/scenario/setup.h"

namespace weft::sim {

// How each NIC of a group is joined to the fabric: by its own ports, or through a GSP inside it.
using NicAttachments = std::variant<std::vector<std::vector<fabric::PortSpec>>, std::vector<GspSpec>>;

class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  // This object must outlive the hosts.
  virtual std::unique_ptr<HostGroup> make_hosts(std::vector<GpuId> gpus, NicAttachments attachments,
                                                std::span<Goodput> goodput) const = 0;
  // One for each QP or EV that the connection starts with.
  virtual std::vector<PortAndHeader> headers(ConnectionId connection) const = 0;
};

// The switches' queues depend on the packets, and a transport's timers on the queues and the jobs. So a
// transport derives its settings in two steps. Either throws a SettingError for what cannot work.
struct TransportType {
  // Sets Setup::largest_packet, trimmed_packet and round_trip.
  void (*derive_packets)(Setup& setup);
  void (*derive_timers)(Setup& setup);
  // The setup must outlive the transport.
  std::unique_ptr<Transport> (*make)(const Setup& setup);
};

extern const TransportType kMrcTransport;
extern const TransportType kRoceTransport;

roce::Config roce_qp_config(const Setup& setup, Rate line_rate);

// Transport::make_hosts, for a kind of NIC.
template <class Nic>
std::unique_ptr<HostGroup> make_hosts_with(const typename Nic::Shared& shared, std::vector<GpuId> gpus,
                                           NicAttachments attachments, std::span<Goodput> goodput) {
  const auto make = [&]<class Attachment>(std::vector<Attachment>& each) -> std::unique_ptr<HostGroup> {
    using Whole = std::conditional_t<std::is_same_v<Attachment, GspSpec>, GseNic<Nic>, Nic>;
    std::vector<Whole> nics;
    nics.reserve(gpus.size());
    for (std::size_t index = 0; index < gpus.size(); ++index)
      nics.emplace_back(shared, gpus[index], std::move(each[index]));
    return std::make_unique<HostsWith<Whole>>(*shared.workload, std::move(gpus), goodput, std::move(nics));
  };
  return std::visit(make, attachments);
}

}  // namespace weft::sim
