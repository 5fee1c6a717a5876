#include "sim/flow/composer/flow_run.h"

#include "workload/jobs/workload.h"

namespace weft::flow {

FlowRun::FlowRun(Sites& sites, Traffic& traffic, JobId job, Time now)
    : sites_(sites), traffic_(traffic), job_(job), now_(now) {
  const workload::Job& work = sites.setup().workload->job(job);
  transfers_left_ = work.transfers();
  program_ = work.make_program(work.gpus());
  program_->start(*this);
}

void FlowRun::send(workload::JobConnection connection, Bytes size, workload::Tag tag) {
  Connection& own = busy_[connection];
  own.posted.push_back({size, tag});
  if (own.posted.size() == 1) begin_next(connection, own);
}

void FlowRun::begin_next(workload::JobConnection id, Connection& connection) {
  connection.site = sites_.flow(sites_.setup().workload->global_id(job_, id), connection.posted.front().size);
  traffic_.begin(connection.site, Traffic::Ticket{index_of(id)}, doubt_, now_);
}

void FlowRun::handle_sent(const Traffic::Outcome& sent, Time now) {
  now_ = now;
  doubt_ = sent.doubt;
  const workload::JobConnection id{index_of(sent.ticket)};
  Connection& connection = busy_.at(id);
  const workload::Tag tag = connection.posted.front().tag;
  events_.add(now + sent.latency, {Event::Kind::kReceived, id, tag, sent.doubt});
  events_.add(now + sent.latency + connection.site.acknowledgement,
              {Event::Kind::kAcknowledged, id, tag, sent.doubt});
  connection.posted.pop_front();
  if (!connection.posted.empty()) return begin_next(id, connection);
  busy_.erase(id);
}

void FlowRun::handle_deadline(Time now) {
  now_ = now;
  while (const std::optional<Event> event = events_.take_due(now)) {
    doubt_ = event->doubt;
    latest_ = std::max(latest_, now + doubt_);
    if (event->kind == Event::Kind::kWake) program_->on_wake(*this, event->tag);
    if (event->kind == Event::Kind::kReceived) program_->on_received(*this, event->connection, event->tag);
    if (event->kind != Event::Kind::kAcknowledged) continue;
    program_->on_sent(*this, event->connection, event->tag);
    --transfers_left_;
  }
}

std::vector<workload::Transfer> FlowRun::transfers() const {
  Packer packer;
  program_->report(packer);
  const Buffer report = packer.take();
  return sites_.setup().workload->job(job_).outcome(Unpacker(report)).transfers;
}

}  // namespace weft::flow
