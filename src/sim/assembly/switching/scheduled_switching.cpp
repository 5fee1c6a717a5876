// A scheduled fabric: DDC, GSE, or GSE with its edge in the NICs.
#include "network/fabric/ddc/cells.h"
#include "network/topology/clos.h"
#include "sim/assembly/switching/port_rules.h"
#include "sim/assembly/switching/scheduled_config.h"
#include "sim/assembly/switching/scheduled_start.h"
#include "sim/assembly/switching/switching.h"

namespace weft::sim {
namespace {

using fabric::scheduled::ChipSpec;

class ScheduledSwitching final : public Switching {
 public:
  explicit ScheduledSwitching(const Setup& setup)
      : setup_(setup),
        clos_(*setup.topology->as_clos()),
        config_(scheduled_config(setup)),
        containers_{setup.scenario.switching.container},
        heard_(converge_reachability(setup, config_, [this](NodeId node) { return wiring(node); })) {
    for (const GpuId gpu : containers_.settings.plain_gpus) {
      containers_.plain.resize(std::size_t{config_.edges} * config_.edge_addresses);
      containers_.plain[index_of(clos_.address_of(gpu))] = true;
    }
  }

  std::vector<fabric::PortSpec> nic_ports(GpuId /*gpu*/, Links links) const override {
    std::vector<fabric::PortSpec> ports;
    ports.reserve(links.size());
    for (fabric::LinkSpec& link : links) ports.push_back({std::move(link), config_.class_specs()});
    return ports;
  }

  NicAttachments attach(std::span<const GpuId> gpus, std::vector<Links> links) const override {
    if (!has_gsp_in_nic(setup_.scenario)) return Switching::attach(gpus, std::move(links));
    std::vector<GspSpec> gsps;
    gsps.reserve(gpus.size());
    for (std::size_t index = 0; index < gpus.size(); ++index)
      gsps.push_back({&config_, &containers_, nic_spec(gpus[index], std::move(links[index].front()))});
    return gsps;
  }

  std::unique_ptr<fabric::Device> make_switch(NodeId node, Links links) const override {
    ChipSpec spec = wiring(node);
    for (PortIndex port = 0; port < links.size(); ++port) {
      spec.ports[port].link = std::move(links[port]);
      spec.ports[port].heard = heard_at(node, port);
    }
    const fabric::SwitchingSettings& switching = setup_.scenario.switching;
    if (switching.kind == fabric::SwitchingKind::kCell)
      return fabric::ddc::make_device(config_, std::move(spec), switching.cell);
    return fabric::gse::make_device(config_, std::move(spec), containers_);
  }

  std::optional<fabric::AnyRouter> fixed_router(NodeId /*node*/) const override { return std::nullopt; }

 private:
  ChipSpec bare_spec(NodeId node) const {
    ChipSpec spec{.buffer = scheduled_buffer(setup_, node),
                  .on_chip = on_chip_memory(setup_, node),
                  .random_key = mix(stream_key(setup_.scenario.seed, Stream::kSwitch, index_of(node))),
                  .hash_salt = hash_salt(setup_, node)};
    const topology::Cable uplink{.peer = NodeId{clos_.gpus()}, .rate = clos_.host_link_rate()};
    for (std::uint8_t index = 0; index < static_cast<std::uint8_t>(config_.class_count()); ++index)
      spec.ecn.at(index) = ecn_rule(setup_, uplink, ClassId{index});
    return spec;
  }

  // A switch, without its links.
  ChipSpec wiring(NodeId node) const {
    const topology::SwitchPlace place = clos_.place_of(node);
    const std::uint32_t down = clos_.down_ports(place.tier, place.pod);
    ChipSpec spec = bare_spec(node);
    spec.routes = clos_.routes(node);
    for (PortIndex port = 0; port < clos_.ports(node); ++port) {
      const bool up = port >= down;
      const std::uint32_t bundle = clos_.shape().tiers[place.tier + (up ? 1 : 0)].bundle;
      spec.ports.push_back({.leaf_uplink = up && place.tier == 0,
                            .bundle = bundle,
                            .member = (up ? port - down : port) % bundle});
    }
    if (place.tier == 0 && down > 0 && !has_gsp_in_nic(setup_.scenario)) {
      spec.hosts = down;
      spec.edge = place.pod;
    }
    return spec;
  }

  fabric::scheduled::Advertisements heard_at(NodeId node, PortIndex port) const {
    const auto found = heard_.find({node, port});
    return found == heard_.end() ? fabric::scheduled::Advertisements() : found->second;
  }

  ChipSpec nic_spec(GpuId gpu, fabric::LinkSpec link) const {
    ChipSpec spec = bare_spec(node_of(gpu));
    spec.ports.push_back({.link = {.rate = link.rate}, .inside_nic = true});
    spec.ports.push_back({.link = std::move(link), .inside_nic = true, .heard = heard_at(node_of(gpu), 0)});
    spec.hosts = 1;
    spec.edge = index_of(clos_.address_of(gpu));
    spec.routes = topology::RouteTable(clos_.address_of(gpu), 1);
    spec.routes.add_block(std::array<std::uint16_t, 1>{GspSpec::kInnerPort});
    spec.routes.set_default(std::array<std::uint16_t, 1>{GspSpec::kOuterPort});
    return spec;
  }

  const Setup& setup_;
  const topology::Clos& clos_;
  fabric::scheduled::Config config_;
  fabric::gse::Containers::Config containers_;
  HeardAtStart heard_;
};

std::unique_ptr<Switching> make_scheduled_switching(const Setup& setup) {
  return std::make_unique<ScheduledSwitching>(setup);
}

}  // namespace

const SwitchingType kScheduledSwitching{derive_scheduled_defaults, make_scheduled_switching};

}  // namespace weft::sim
