#include "network/roce/requestor.h"

#include "core/error.h"

namespace weft::roce {

Requestor::Requestor(const Config& config, Time now, std::uint8_t random_bits)
    : config_(&config),
      acked_(config.first_psn.value()),
      next_(acked_),
      unsent_(acked_),
      end_(acked_),
      requested_(acked_),
      timer_(random_bits),
      window_(config.window()) {
  ensure(config.mtu > 0 && config.timeout > Time(), "a QP has an MTU and a timeout");
  ensure(config.window() > 0 && config.window() <= kMaxWindow, "a QP's window fits the PSN space");
  const congestion::Config& congestion = config.congestion;
  // A controller that hears only CNPs has nothing to do before the first, which most QPs never get.
  if (congestion.make_controller == nullptr || (congestion.needs_cnps && !congestion.needs_acks)) return;
  controller_ = congestion.make_controller(congestion, now);
  if (congestion.needs_acks) feedback_ = std::make_unique<AckFeedback>();
  update_window();
}

Rate Requestor::rate(Time now) const {
  return controller_ && config_->congestion.gives_rate ? controller_->rate(now)
                                                       : config_->congestion.line_rate;
}

std::optional<Bytes> Requestor::window() const {
  if (!controller_ || !config_->congestion.gives_window) return std::nullopt;
  return Bytes(static_cast<std::int64_t>(controller_->window()));
}

void Requestor::post(Bytes length, std::optional<std::uint32_t> immediate, std::uint64_t tag) {
  ensure(length >= Bytes() && length <= kMaxMessage, "an RDMA Write has at most 2 GiB");
  const Sequence first = end_;
  end_ += std::max<Sequence>(1, divide_up<Sequence>(length.count(), config_->mtu));
  messages_.push({first, end_, tag, static_cast<std::uint32_t>(length.count()), immediate});
}

std::optional<Transmit> Requestor::poll_transmit(Time now) {
  handle_timeout(now);
  if (now < ready_at()) return std::nullopt;

  const bool fills_gap = resends_ != nullptr;
  const Sequence sequence = fills_gap ? take_resend() : next_++;
  const Message& message = messages_.holding(sequence);

  Transmit packet;
  packet.tag = message.tag;
  packet.offset = static_cast<std::uint32_t>(sequence - message.first) * config_->mtu;
  packet.payload_bytes = std::min(config_->mtu, message.length - packet.offset);
  Write& header = packet.header;
  header.psn = psn_of(sequence);
  header.first = sequence == message.first;
  header.last = sequence + 1 == message.end;
  header.has_immediate = header.last && message.immediate;
  header.immediate = header.has_immediate ? *message.immediate : 0;
  header.retransmitted = sequence < unsent_;
  packet.wire_bytes = wire_bytes(config_->framing, config_->ordering, header, packet.payload_bytes);
  unsent_ = std::max(unsent_, next_);

  Time duration;
  if (controller_) {
    packet.wire_bytes += config_->telemetry_bytes();
    duration = controller_->on_send(now, packet.wire_bytes);
    if (feedback_ && header.retransmitted) feedback_->on_resend();
    if (feedback_ && !header.retransmitted) feedback_->on_new_packet(now, packet.payload_bytes);
  }
  pacer_.on_send(now, duration);

  header.ack_request = header.last || fills_gap || next_ == window_end() ||
                       next_ - requested_ >= config_->ack_interval ||
                       duration * (next_ - requested_) >= config_->ack_delay();
  if (header.ack_request) {
    requested_ = std::max(requested_, sequence + 1);
    if (!timer_.is_running()) timer_.start(now, *config_);
  }
  return packet;
}

std::optional<std::uint64_t> Requestor::poll_completion() {
  if (messages_.empty() || messages_.oldest().end > acked_) return std::nullopt;
  const std::uint64_t tag = messages_.oldest().tag;
  messages_.pop_oldest();
  return tag;
}

void Requestor::handle_ack(Time now, const Ack& ack, std::span<const HopTelemetry> telemetry) {
  handle_timeout(now);
  const Sequence expected = unwrap(ack.expected, acked_);
  if (failed() || expected > unsent_) return;
  if (feedback_ && expected > acked_) {
    congestion::Ack feedback = feedback_->on_ack(now, expected - acked_, ack.marked);
    feedback.telemetry = telemetry;
    controller_->on_ack(now, feedback);
  }
  if (expected > acked_) acknowledge(now, expected);
  if (ack.kind == AckKind::kGoBack && expected == acked_) go_back(now);
  if (ack.kind == AckKind::kGap) queue_resend(now, ack);
  update_window();
}

void Requestor::handle_cnp(Time now) {
  const congestion::Config& congestion = config_->congestion;
  if (!congestion.needs_cnps) return;
  if (!controller_) controller_ = congestion.make_controller(congestion, now);
  controller_->on_cnp(now);
  update_window();
}

void Requestor::report_loss(Time now, Sequence packets) {
  if (!feedback_) return;
  controller_->on_loss(
      now, std::min(feedback_->in_flight(), packets * (config_->mtu + congestion::kNominalOverhead)));
}

void Requestor::update_window() {
  if (!config_->congestion.gives_window || !controller_) return;
  const double packets = controller_->window() / (config_->mtu + congestion::kNominalOverhead);
  // With no ACK owed, a window that has shrunk below what is in flight would never open. So it then lets one
  // more packet go, which asks for an ACK because it fills the window.
  const Sequence least = requested_ > acked_ ? 1 : next_ - acked_ + 1;
  window_ = static_cast<std::uint32_t>(
      std::min<double>(std::max(packets, static_cast<double>(least)), config_->window()));
}

void Requestor::acknowledge(Time now, Sequence expected) {
  acked_ = expected;
  next_ = std::max(next_, acked_);
  requested_ = std::max(requested_, acked_);
  if (resends_) drop_finished_resends();
  timer_.on_progress();
  if (requested_ > acked_) timer_.start(now, *config_);
}

void Requestor::queue_resend(Time now, const Ack& nak) {
  const Sequence start = unwrap(nak.gap_start, acked_);
  // Packets from next_ on are due to be sent anyway.
  const Range gap{std::max(start, acked_), std::min(start + nak.gap_length, next_)};
  if (gap.first >= gap.end) return;
  if (!resends_) resends_ = std::make_unique<Ring<Range>>();
  resends_->push_back(gap);
  report_loss(now, gap.end - gap.first);
  // If this gap is what the timer waits for, the resend starts it afresh.
  if (gap.first == acked_) timer_.suspend();
}

Sequence Requestor::take_resend() {
  const Sequence sequence = resends_->front().first++;
  drop_finished_resends();
  return sequence;
}

// Leaves the front range starting at an unacknowledged packet.
void Requestor::drop_finished_resends() {
  for (; !resends_->empty(); resends_->pop_front()) {
    Range& gap = resends_->front();
    gap.first = std::max(gap.first, acked_);
    if (gap.first < gap.end) return;
  }
  resends_.reset();
}

void Requestor::go_back(Time now) {
  report_loss(now, next_ - acked_);
  next_ = requested_ = acked_;
  resends_.reset();
  timer_.suspend();
}

void Requestor::expire(Time now) {
  timer_.expire(now, *config_);
  if (failed()) return;
  go_back(now);
  update_window();
}

}  // namespace weft::roce
