// RoCE NICs on a scheduled fabric: DDC, GSE, or GSE with its edge in the NICs.
#include "network/fabric/ddc/cells.h"
#include "network/topology/clos.h"
#include "sim/assembly/roce_hosts.h"
#include "sim/assembly/scheduled_config.h"
#include "sim/host/roce/gse_nic.h"

namespace weft::sim {
namespace {

using fabric::scheduled::ChipSpec;

class ScheduledEquipment final : public Equipment {
 public:
  explicit ScheduledEquipment(const Setup& setup)
      : setup_(setup),
        clos_(*setup.topology->as_clos()),
        hosts_(setup),
        config_(scheduled_config(setup)),
        containers_{setup.scenario.switching.container} {
    for (const GpuId gpu : containers_.settings.plain_gpus) {
      containers_.plain.resize(std::size_t{config_.edges} * config_.edge_addresses);
      containers_.plain[index_of(clos_.address_of(gpu))] = true;
    }
  }

  std::unique_ptr<HostGroup> make_hosts(std::vector<GpuId> gpus, std::vector<Links> links,
                                        std::span<Goodput> goodput) const override {
    if (!has_gsp_in_nic(setup_.scenario)) {
      return hosts_.make(std::move(gpus), std::move(links), goodput,
                         [](const topology::Cable&) { return fabric::LinkGate(); });
    }
    std::vector<GseNic> nics;
    nics.reserve(gpus.size());
    for (std::size_t index = 0; index < gpus.size(); ++index) {
      nics.emplace_back(hosts_.shared(), gpus[index], config_,
                        nic_spec(gpus[index], std::move(links[index].front())), containers_);
    }
    return std::make_unique<HostsWith<GseNic>>(*setup_.workload, std::move(gpus), goodput, std::move(nics));
  }

  std::unique_ptr<fabric::Device> make_switch(NodeId node, Links links) const override {
    const topology::SwitchPlace place = clos_.place_of(node);
    const std::uint32_t down = clos_.down_ports(place.tier, place.pod);
    ChipSpec spec = bare_spec(node);
    spec.routes = clos_.routes(node);
    for (PortIndex port = 0; port < links.size(); ++port) {
      const bool up = port >= down;
      const std::uint32_t bundle = clos_.shape().tiers[place.tier + (up ? 1 : 0)].bundle;
      spec.ports.push_back({.link = std::move(links[port]),
                            .leaf_uplink = up && place.tier == 0,
                            .bundle = bundle,
                            .member = (up ? port - down : port) % bundle});
    }
    if (place.tier == 0 && down > 0 && !has_gsp_in_nic(setup_.scenario)) {
      spec.hosts = down;
      spec.edge = place.pod;
    }
    const fabric::SwitchingSettings& switching = setup_.scenario.switching;
    if (switching.kind == fabric::SwitchingKind::kCell)
      return fabric::ddc::make_device(config_, std::move(spec), switching.cell);
    return fabric::gse::make_device(config_, std::move(spec), containers_);
  }

  std::vector<PortAndHeader> headers(ConnectionId connection) const override {
    return RoceNic::headers(hosts_.shared(), connection);
  }

  std::optional<fabric::AnyRouter> fixed_router(NodeId /*node*/) const override { return std::nullopt; }

 private:
  ChipSpec bare_spec(NodeId node) const {
    return {.buffer = scheduled_buffer(setup_, node),
            .on_chip = on_chip_memory(setup_, node),
            .ecn = ecn_rule(setup_, {.peer = NodeId{clos_.gpus()}, .rate = clos_.host_link_rate()}),
            .random_key = mix(stream_key(setup_.scenario.seed, Stream::kSwitch, index_of(node))),
            .hash_salt = hash_salt(setup_, node)};
  }

  ChipSpec nic_spec(GpuId gpu, fabric::LinkSpec link) const {
    ChipSpec spec = bare_spec(node_of(gpu));
    spec.ports.push_back({.link = {.rate = link.rate}, .inside_nic = true});
    spec.ports.push_back({.link = std::move(link), .inside_nic = true});
    spec.hosts = 1;
    spec.edge = index_of(clos_.address_of(gpu));
    spec.routes = topology::RouteTable(clos_.address_of(gpu), 1);
    spec.routes.add_block(std::array<std::uint16_t, 1>{GseNic::kInnerPort});
    spec.routes.set_default(std::array<std::uint16_t, 1>{GseNic::kOuterPort});
    return spec;
  }

  const Setup& setup_;
  const topology::Clos& clos_;
  RoceHosts hosts_;
  fabric::scheduled::Config config_;
  fabric::gse::Containers::Config containers_;
};

}  // namespace

std::unique_ptr<Equipment> make_scheduled_equipment(const Setup& setup) {
  return std::make_unique<ScheduledEquipment>(setup);
}

}  // namespace weft::sim
