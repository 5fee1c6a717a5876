#include "sim/flow/library/empty_fabric.h"

#include <algorithm>

#include "sim/flow/fabric/flow_paths.h"
#include "workload/ranks/proxy.h"

namespace weft::flow {

void EmptyFabric::run(workload::Program& program) {
  program.start(*this);
  while (events_.next() < Time::never()) {
    now_ = events_.next();
    const auto [kind, number, path] = *events_.take_due(now_);
    if (kind == Event::Kind::kWake) program.on_wake(*this, number);
    if (kind == Event::Kind::kLeft && number == path->from->version) depart(*path->from);
    if (kind == Event::Kind::kReceived) program.on_received(*this, path->connection, number);
    if (kind == Event::Kind::kSent) program.on_sent(*this, path->connection, number);
  }
}

void EmptyFabric::send(workload::JobConnection connection, Bytes size, workload::Tag tag) {
  Path& path = path_of(connection);
  if (size == Bytes() && path.pieces == 0) return carry({.path = &path, .tag = tag}, now_);
  Port& port = *path.from;
  catch_up(port);
  // The QPs of a connection take its pieces in turn, and each gets a share of the port.
  if (path.pieces++ < path.due_by_qp.size()) ++port.busy_connections;
  Time& due = path.due_by_qp[path.turns++ % path.due_by_qp.size()];
  due = std::max(due, port.virtual_now) + port.rate.time_for(size);
  path.last_due = std::max(path.last_due, due);
  path.to->entry_free = std::max(path.to->entry_free, now_) + path.to->rate.time_for(size);
  port.leaving.push({path.last_due, pieces_posted_++, path.to->entry_free, &path, tag, size});
  plan_departure(port);
}

void EmptyFabric::catch_up(Port& port) const {
  if (port.busy_connections > 0) port.virtual_now += (now_ - port.updated) / port.busy_connections;
  port.updated = now_;
}

void EmptyFabric::plan_departure(Port& port) {
  if (port.leaving.empty()) return;
  const Piece& next = port.leaving.top();
  events_.add(now_ + std::max(next.due - port.virtual_now, Time()) * port.busy_connections,
              {Event::Kind::kLeft, ++port.version, next.path});
}

void EmptyFabric::depart(Port& port) {
  catch_up(port);
  const Piece piece = port.leaving.top();
  port.leaving.pop();
  if (--piece.path->pieces < piece.path->due_by_qp.size()) --port.busy_connections;
  // Connections take turns by whole packets, so one that ends before the others is a packet ahead of its even
  // share. Step by step, that lets channels drift apart.
  const bool others_wait =
      port.busy_connections > std::min<std::int64_t>(piece.path->pieces, std::ssize(piece.path->due_by_qp));
  carry(piece,
        others_wait ? now_ - port.rate.time_for(std::min(piece.size, setup_.scenario.transport.mtu)) : now_);
  plan_departure(port);
}

void EmptyFabric::carry(const Piece& piece, Time left) {
  Path& path = *piece.path;
  const Time arrival =
      std::max(left, piece.taken_in) + path.delay.until_arrival(piece.size, setup_.scenario.transport.mtu);
  path.last_arrival = std::max({path.last_arrival, arrival, now_});
  events_.add(path.last_arrival, {Event::Kind::kReceived, piece.tag, &path});
  events_.add(path.last_arrival + path.delay.way_back, {Event::Kind::kSent, piece.tag, &path});
}

EmptyFabric::Port& EmptyFabric::port_of(GpuId gpu, bool scale_up) {
  const topology::ClusterSettings& cluster = layout_.cluster();
  const GpuId owner = scale_up ? gpu : cluster.nic_of(gpu);
  Port& port = ports_[index_of(owner) * 2 + (scale_up ? 1 : 0)];
  if (port.rate > Rate()) return port;
  port.rate =
      scale_up ? cluster.scale_up_rate : setup_.topology->nic_rate(owner).scaled(1 / header_factor(setup_));
  port.rate = std::max(port.rate, Rate::bps(1));
  return port;
}

EmptyFabric::Path& EmptyFabric::path_of(workload::JobConnection connection) {
  Path& path = paths_[connection];
  if (path.from != nullptr) return path;
  const workload::PeerChannelId id = workload::peer_channel_of(connection);
  const workload::PeerChannel& channel = layout_.peer_channel(id);
  const topology::ClusterSettings& cluster = layout_.cluster();
  GpuId from = layout_.gpu_of(channel.key.from);
  GpuId to = layout_.gpu_of(channel.key.to);
  if (connection != data_connection(id)) std::swap(from, to);
  path = {connection,
          &port_of(from, channel.scale_up),
          &port_of(to, channel.scale_up),
          {.one_way = cluster.scale_up_latency, .way_back = cluster.scale_up_latency}};
  const bool has_turns = !channel.scale_up && !layout_.tuning().library.splits_pieces() &&
                         setup_.scenario.transport.kind == sim::TransportKind::kRoce;
  path.due_by_qp.resize(has_turns ? setup_.scenario.transport.qps : 1);
  if (channel.scale_up) return path;
  path.delay = delay_of(find_path_(cluster.nic_of(from), cluster.nic_of(to)), setup_);
  return path;
}

}  // namespace weft::flow
