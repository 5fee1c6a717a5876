// All the jobs of a run, placed on a cluster, with their connections numbered.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "network/topology/settings.h"
#include "network/topology/topology.h"
#include "workload/jobs/job_spec.h"
#include "workload/jobs/sharp_trees.h"
#include "workload/program/job.h"

namespace weft::workload {

// What the two NICs agree out of band before a connection's first packet.
struct Connection {
  GpuId source{};
  GpuId destination{};
  std::uint32_t source_slot = 0;       // its number among the connections that leave the source
  std::uint32_t destination_slot = 0;  // and among those that reach the destination
  JobId job{};
  bool scale_up : 1 = false;  // the NICs know nothing of it, and it has no slots
  bool split : 1 = true;      // a transfer is cut over all its QPs, and does not go whole to the next one
  ClassId class_id = kDefaultClass;
  std::optional<std::uint8_t> sharp_plane;  // if it ends in a switch, on one QP in this plane
};

class Workload {
 public:
  Workload(std::span<const JobSpec> specs, const topology::Topology& topology,
           const topology::ClusterSettings& cluster, std::uint64_t seed);

  const topology::ClusterSettings& cluster() const { return cluster_; }

  // A copy in which the other jobs have nothing to do. This one keeps its GPUs and its connections' numbers,
  // and so its paths.
  Workload alone(JobId id, const topology::Topology& topology) const;

  // The job has nothing to do, but its connections keep their numbers.
  void take_out(JobId id, const topology::Topology& topology);
  // The new job uses the old one's connections, and starts at time zero.
  void replace(JobId id, std::shared_ptr<const Job> job);

  std::uint32_t job_count() const { return static_cast<std::uint32_t>(jobs_.size()); }
  const Job& job(JobId id) const { return *jobs_[index_of(id)].job; }
  Time start_of(JobId id) const { return jobs_[index_of(id)].start; }

  // The job that writes a training job's checkpoints, and the other way round.
  std::optional<JobId> partner_of(JobId id) const { return jobs_[index_of(id)].partner; }

  const std::vector<Connection>& connections() const { return connections_; }
  const Connection& connection(ConnectionId id) const { return connections_[index_of(id)]; }
  ConnectionId global_id(JobId job, JobConnection connection) const {
    return ConnectionId{jobs_[index_of(job)].first_connection + index_of(connection)};
  }
  JobConnection local_id(ConnectionId id) const {
    return JobConnection{index_of(id) - jobs_[index_of(connection(id).job)].first_connection};
  }
  std::uint32_t outgoing(GpuId gpu) const { return outgoing_[index_of(gpu)]; }
  std::uint32_t incoming(GpuId gpu) const { return incoming_[index_of(gpu)]; }

  const std::vector<SharpTree>& sharp_trees() const { return sharp_trees_; }

  Bytes payload() const;
  // A lower bound on when the last job ends.
  Time ideal_end() const;
  // Every GPU, in groups that must be simulated together. Both the groups and their members are in rising
  // order.
  std::vector<std::vector<GpuId>> host_groups() const;

 private:
  void add_sharp_trees(JobId id, std::uint32_t planes);

  struct Entry {
    std::shared_ptr<const Job> job;
    Time start;
    std::uint32_t first_connection = 0;
    std::optional<JobId> partner;
  };

  topology::ClusterSettings cluster_;
  std::vector<Entry> jobs_;
  std::vector<Connection> connections_;
  std::vector<SharpTree> sharp_trees_;
  std::vector<std::uint32_t> outgoing_;
  std::vector<std::uint32_t> incoming_;
};

}  // namespace weft::workload
