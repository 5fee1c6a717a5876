#include "network/fabric/packet/aggregation_node.h"

namespace weft::fabric {
namespace {

std::uint32_t count_ends(const AggregationSpec& spec) {
  std::size_t ends = 0;
  for (const AggregationSpec::Channel& channel : spec.channels) ends += channel.children.size() + 1;
  return static_cast<std::uint32_t>(ends);
}

Packet make_packet(ConnectionId connection, PacketKind kind, std::uint32_t wire_bytes) {
  Packet packet;
  packet.connection = connection;
  packet.kind = kind;
  packet.wire_bytes = static_cast<std::uint16_t>(wire_bytes);
  return packet;
}

}  // namespace

AggregationNode::AggregationNode(const AggregationSpec& spec)
    : sending_(spec.qp), receiving_(spec.qp), deadlines_(count_ends(spec)) {
  sending_.congestion = receiving_.congestion = {};
  // One link keeps its packets in order, and sums are formed in order.
  receiving_.ordering = roce::Ordering::kInOrder;
  for (const AggregationSpec::Channel& channel : spec.channels) {
    channels_.push_back({static_cast<std::uint32_t>(ends_.size()),
                         static_cast<std::uint32_t>(channel.children.size()), !channel.parent});
    for (const AggregationSpec::Neighbour& child : channel.children) add_end(child);
    if (channel.parent) add_end(*channel.parent);
  }
}

void AggregationNode::add_end(const AggregationSpec::Neighbour& neighbour) {
  const auto index = static_cast<std::uint32_t>(ends_.size());
  end_of_[{neighbour.port, neighbour.incoming}] = end_of_[{neighbour.port, neighbour.outgoing}] = index;
  ends_.push_back({neighbour, static_cast<std::uint32_t>(channels_.size() - 1), roce::Requestor(sending_),
                   roce::Responder(receiving_)});
}

bool AggregationNode::take(const Packet& packet, Counters& counters) {
  const auto found = end_of_.find({packet.ingress, packet.connection});
  if (found == end_of_.end()) return false;
  ++(packet.corrupt ? counters.corrupt_drops : counters.packets_delivered);
  if (packet.corrupt) return true;
  if (packet.kind == PacketKind::kWrite) take_write(found->second, packet, counters);
  if (packet.kind == PacketKind::kAck) {
    ends_[found->second].requestor.handle_ack(packet.arrival, packet.body_as<roce::Body<roce::Ack>>().header);
    transmit(found->second, packet.arrival, counters);
  }
  return true;
}

void AggregationNode::take_write(std::uint32_t end, const Packet& packet, Counters& counters) {
  End& from = ends_[end];
  const auto body = packet.body_as<roce::WriteBody>();
  const roce::Placement placement =
      from.responder.handle_write(packet.arrival, body.header(), false).placement;
  while (const auto ack = from.responder.poll_ack()) {
    Packet reply = make_packet(packet.connection, PacketKind::kAck, roce::wire_bytes(sending_.framing, *ack));
    reply.code_point = CodePoint::kControl;
    reply.to_requestor = true;
    reply.set_body(roce::Body<roce::Ack>{*ack});
    ++counters.packets_sent;
    ++counters.control_packets;
    outgoing_.push_back({from.neighbour.port, reply});
  }
  if (placement != roce::Placement::kNew) {
    ++(placement == roce::Placement::kDuplicate ? counters.duplicates : counters.discarded);
    return;
  }
  Channel& channel = channels_[from.channel];
  channel.class_id = packet.class_id;
  const Part part{Bytes(packet.payload_bytes), from.responder.poll_immediate(), body.tag(), channel.children};
  if (end == channel.parent()) return copy_to_children(channel, part, packet.arrival, counters);
  add_to_sum(from, part, packet.arrival, counters);
}

void AggregationNode::add_to_sum(End& child, const Part& part, Time now, Counters& counters) {
  Channel& channel = channels_[child.channel];
  const auto place = static_cast<std::uint32_t>(child.received++ - channel.finished);
  if (place == channel.unfinished.size()) channel.unfinished.push_back(part);
  ensure(channel.unfinished[place].size == part.size, "the members of a SHARP tree send alike");
  if (--channel.unfinished[place].missing > 0) return;
  channel.unfinished.pop_front();
  ++channel.finished;
  channel.is_root ? copy_to_children(channel, part, now, counters)
                  : post(channel.parent(), part, now, counters);
}

void AggregationNode::copy_to_children(const Channel& channel, const Part& part, Time now,
                                       Counters& counters) {
  for (std::uint32_t child = channel.first_child; child < channel.parent(); ++child)
    post(child, part, now, counters);
}

// A packet is a message of its own, so that it need not wait for the rest of its piece.
void AggregationNode::post(std::uint32_t end, const Part& part, Time now, Counters& counters) {
  ends_[end].requestor.post(part.size, part.immediate, part.tag);
  transmit(end, now, counters);
}

void AggregationNode::transmit(std::uint32_t end, Time now, Counters& counters) {
  End& to = ends_[end];
  while (to.requestor.poll_completion()) {
  }
  while (const auto data = to.requestor.poll_transmit(now)) {
    Packet packet = make_packet(to.neighbour.outgoing, PacketKind::kWrite, data->wire_bytes);
    packet.payload_bytes = static_cast<std::uint16_t>(data->payload_bytes);
    packet.class_id = channels_[to.channel].class_id;
    packet.set_body(roce::WriteBody(data->header, 0, static_cast<std::uint32_t>(data->tag), now));
    ++counters.packets_sent;
    if (data->header.retransmitted) ++counters.retransmits;
    outgoing_.push_back({to.neighbour.port, packet});
  }
  counters.timeouts += to.requestor.timeouts() - std::exchange(to.timeouts_counted, to.requestor.timeouts());
  deadlines_.set(end, to.requestor.next_deadline());
}

void AggregationNode::handle_timeouts(Time now, Counters& counters) {
  while (deadlines_.earliest() <= now) transmit(deadlines_.earliest_index(), now, counters);
}

}  // namespace weft::fabric
