#include "workload/ranks/rank_program.h"

namespace weft::workload {

void RankProgram::add(Rank rank, Script script, Venue venue) {
  const RunId id{static_cast<std::uint32_t>(runs_.size())};
  runs_.emplace_back(layout_, rank, std::move(script), outlet_, id);
  ids_[{rank, venue}] = id;
  by_venue_ = venue != Venue();
}

RankRun& RankProgram::run_of(Rank rank, const PipeName& pipe) {
  return runs_[index_of(ids_.at({rank, by_venue_ ? venue_of(pipe) : Venue()}))];
}

void RankProgram::start(Host& host) {
  outlet_.attach(host);
  for (const auto& [key, id] : ids_) runs_[index_of(id)].start();
}

void RankProgram::on_wake(Host& host, Tag tag) {
  outlet_.attach(host);
  const Outlet::Alarm alarm = outlet_.take_alarm(tag);
  runs_[index_of(alarm.run)].on_alarm(alarm.operation);
}

void RankProgram::on_sent(Host& host, JobConnection connection, Tag /*tag*/) {
  const PipeId pipe = pipe_of(connection);
  if (connection != data_connection(pipe)) return;
  outlet_.attach(host);
  SendingEnd& end = outlet_.sending(pipe);
  --end.unacknowledged;
  end.last_acknowledged = host.now();
  const PipeName& name = layout_.pipe(pipe).name;
  run_of(name.from, name).on_acknowledged(pipe);
}

void RankProgram::on_received(Host& host, JobConnection connection, Tag tag) {
  outlet_.attach(host);
  const PipeId pipe = pipe_of(connection);
  const PipeName& name = layout_.pipe(pipe).name;
  const bool is_data = connection == data_connection(pipe);
  if (is_data) outlet_.receiving(pipe).last_arrival = host.now();
  run_of(is_data ? name.to : name.from, name).on_signal(pipe, Signal::from(tag));
}

void RankProgram::report(Packer& packer) const {
  RankReport report;
  for (const auto& [pipe, end] : outlet_.sending_ends()) report.sending.push_back(end);
  for (const auto& [pipe, end] : outlet_.receiving_ends()) report.receiving.push_back(end);
  for (const RankRun& run : runs_) report.ranks.push_back(run.state());
  packer(report);
}

}  // namespace weft::workload
