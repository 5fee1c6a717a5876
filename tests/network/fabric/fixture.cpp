#include "network/fabric/fixture.h"

#include <algorithm>

#include "network/fabric/packet/buffered_switch.h"
#include "network/fabric/packet/lossy_switch.h"

namespace weft::fabric {

Packet data_packet(std::uint32_t id, std::uint32_t destination, Time arrival, PortIndex ingress) {
  Packet packet{.arrival = arrival,
                .ingress = ingress,
                .connection = ConnectionId{id},
                .wire_bytes = kFrame,
                .payload_bytes = kFrame - kSmallFrame,
                .kind = PacketKind::kWrite};
  packet.set_ip({.source = NicAddress{ingress}, .destination = NicAddress{destination}});
  return packet;
}

Packet control_packet(std::uint32_t id, std::uint32_t destination, Time arrival, PortIndex ingress) {
  Packet packet = data_packet(id, destination, arrival, ingress);
  packet.kind = PacketKind::kAck;
  packet.code_point = CodePoint::kControl;
  packet.wire_bytes = kSmallFrame;
  packet.payload_bytes = 0;
  return packet;
}

LinkSpec link_of_port(PortIndex port, LinkCondition condition) {
  return {.rate = kRate, .latency = kLatency, .ingress = port, .condition = std::move(condition)};
}

Packets on_port(const Packets& sent, PortIndex port) {
  Packets result = sent;
  std::erase_if(result, [&](const Packet& packet) { return packet.ingress != port; });
  return result;
}

std::vector<std::uint32_t> ids_of(const Packets& sent) {
  std::vector<std::uint32_t> ids(sent.size());
  std::ranges::transform(sent, ids.begin(), [](const Packet& packet) { return index_of(packet.connection); });
  return ids;
}

std::vector<bool> marks_of(const Packets& sent) {
  std::vector<bool> marks(sent.size());
  for (std::size_t index = 0; index < sent.size(); ++index) marks[index] = sent[index].congestion_experienced;
  return marks;
}

std::vector<Time> starts_of(const Packets& sent) {
  std::vector<Time> starts(sent.size());
  std::ranges::transform(sent, starts.begin(), [](const Packet& packet) {
    return packet.arrival - kLatency - Time::ns(packet.wire_bytes);
  });
  return starts;
}

std::vector<std::int64_t> amounts_of(const Packets& sent, LinkFrame::Kind kind) {
  std::vector<std::int64_t> amounts;
  for (const Packet& packet : sent) {
    EXPECT_EQ(packet.kind, PacketKind::kLinkFrame);
    EXPECT_EQ(packet.body_as<LinkFrame>().kind, kind);
    amounts.push_back(packet.body_as<LinkFrame>().amount);
  }
  return amounts;
}

Packets OutboxTest::take_sent() {
  Packets sent;
  context.outbox.hand_over([&](UnitId /*receiver*/, ChunkList chunks) {
    for (Chunk* chunk = chunks.first; chunk != nullptr; chunk = chunk->next) {
      sent.insert(sent.end(), chunk->packets().begin(), chunk->packets().end());
    }
    context.outbox.recycle(chunks);
  });
  std::ranges::sort(sent, {}, [](const Packet& packet) { return std::pair(packet.arrival, packet.ingress); });
  return sent;
}

ClosTest::ClosTest(std::uint32_t bundle)
    : clos({.gpus = 12,
            .tiers = {{.children = 4, .link_rate = kRate},
                      {.children = 3, .width = 4, .bundle = bundle, .link_rate = kRate}}}) {}

void SwitchTest::build(const SwitchOptions& options) {
  const PortIndex ports = clos.ports(leaf(0));
  const bool lossy = options.kind == SwitchKind::kLossy;
  down_rules = {.trimmed_wire_bytes = kSmallFrame, .queues = {QueueLimits{.ecn = options.ecn}}};
  if (lossy) {
    down_rules.queues[0] = {options.data_limit, options.priority_limit, options.ecn};
    down_rules.longest_control_wait = kRate.time_for(Bytes(options.priority_limit));
  }
  up_rules = down_rules;
  down_rules.faces_nic = up_rules.leaf_uplink = true;
  std::vector<QueuedPortSpec> specs;
  for (PortIndex port = 0; port < ports; ++port) {
    QueuedPortSpec& spec = specs.emplace_back(QueuedPortSpec{.port = {link_of_port(port)},
                                                             .rules = port < 4 ? &down_rules : &up_rules,
                                                             .number = static_cast<std::uint16_t>(port)});
    if (options.credit) spec.port.classes = {{.credit = options.credit}};
  }
  if (lossy) {
    device = make_lossy_switch({std::move(specs), EcmpRouter{clos.routes(leaf(0))}});
    return;
  }
  const DlbSettings dlb{.resolution = Bytes(kFrame)};
  const std::vector<Rate> rates(ports, kRate);
  BufferedSwitchSpec spec{.ports = std::move(specs),
                          .buffer = {options.shared, 1, Bytes(kFrame)},
                          .routes = DynamicRoutes(clos, faults, leaf(0), {}),
                          .balancer = Balancer(options.dlb ? make_picker(dlb, rates, 1) : nullptr, dlb, 0),
                          .watchdog = options.watchdog};
  spec.buffer.ports.assign(ports, {kRate, {{{options.flow_control, options.reserved}}}});
  device = make_buffered_switch(std::move(spec));
}

Packets SwitchTest::run(Packets arrivals, Time end) {
  std::vector<InboxEntry> inbox;
  inbox.reserve(arrivals.size());
  for (Packet& packet : arrivals) inbox.push_back({{0}, &packet});
  EXPECT_GE(device->run(inbox, end, context), end);
  return take_sent();
}

ChipTest::ChipTest(std::uint32_t bundle)
    : ClosTest(bundle),
      config{.scheduler = {.grant = Bytes(2000),
                           .grant_speed_up = 1,
                           .window = us(10),
                           .push = Bytes(),
                           .request_interval = us(1),
                           .repeat = us(20),
                           .starvation_timeout = us(1000),
                           .message = Bytes(50),
                           .congestion_threshold = us(10),
                           .reorder_timeout = us(50),
                           .reorder_buffer = Bytes(3000),
                           .keep_alive = us(10),
                           .silence = us(30)},
             .control_loop = us(5),
             .largest_frame = Bytes(kFrame),
             .link_backlog = Bytes(4000),
             .edge_addresses = 4,
             .edges = 3} {}

void ChipTest::build_chip(NodeId node) {
  const bool is_edge = clos.level(node) == 1;
  spec = {.hosts = is_edge ? 4U : 0U,
          .edge = clos.place_of(node).pod,
          .routes = clos.routes(node),
          .buffer = {Bytes::mib(1), 1, Bytes(kFrame)},
          .on_chip = Bytes::mib(1)};
  for (PortIndex port = 0; port < clos.ports(node); ++port) {
    const std::uint32_t bundle = port < spec.hosts ? 1 : clos.shape().tiers[1].bundle;
    spec.ports.push_back({.link = link_of_port(port, faults.condition_of(link_key(clos, node, port))),
                          .bundle = bundle,
                          .member = port % bundle});
    spec.buffer.ports.push_back({kRate, {{{FlowControl::kPfc}}}});
  }
  chip.emplace(config, spec);
}

void ChipTest::run_chip(Time time) {
  while (chip->deadline() <= time) chip->step(chip->deadline(), context);
}

void ChipTest::add_backlog(PortIndex port, int frames) {
  for (int frame = 0; frame <= frames; ++frame) chip->send(port, data_packet(), Time(), context);
}

void ChipTest::receive_keep_alive(PortIndex port, Time arrival, std::uint64_t edges, scheduled::Speed speed) {
  scheduled::Speeds speeds = scheduled::kFullSpeeds;
  for (std::size_t edge = 0; edge < speeds.size(); ++edge) {
    if ((edges >> edge & 1U) != 0) speeds.at(edge) = speed;
  }
  Packet message = scheduled::make_message(scheduled::MessageType::kReachability, {}, {}, speeds);
  message.arrival = arrival;
  message.ingress = port;
  EXPECT_TRUE(chip->handle_link_local(message, context));
}

}  // namespace weft::fabric
