#include "device/libfabric/endpoint.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <rdma/fi_cm.h>

#include "device/libfabric/info.h"
#include "device/libfabric/provider.h"

namespace weft::fabric_provider {
namespace {

using messaging::Outcome;

int error_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::kDone:
      return 0;
    case Outcome::kTruncated:
      return FI_ETRUNC;
    case Outcome::kCancelled:
      return FI_ECANCELED;
    case Outcome::kNoMessage:
      return FI_ENOMSG;
    case Outcome::kUnreachable:
      return FI_EHOSTUNREACH;
    case Outcome::kClosed:
      return FI_ECONNRESET;
    case Outcome::kBroken:
      break;
  }
  return FI_ECONNABORTED;
}

// One write, so that the lines of several processes do not mix.
void append_report(const std::string& path, const messaging::Name& name,
                   const messaging::Statistics& statistics) {
  const Counters& counters = statistics.counters;
  const std::string line = fmt::format(
      R"({{"address": "{}", "sent_bytes": {}, "received_bytes": {}, "data_packets": {}, "retransmits": {}, )"
      R"("timeouts": {}, "evs_retired": {}, "longest_stall_ms": {:.3f}}})"
      "\n",
      name.address.text(), statistics.sent_bytes, statistics.received_bytes, counters.data_packets,
      counters.retransmits, counters.timeouts, counters.evs_retired, statistics.longest_stall.in_us() / 1000);
  const std::string action = "write the report " + path;
  const Descriptor file(
      or_throw(open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666), action));
  or_throw(write(file.get(), line.data(), line.size()), action);
}

bool is_least_room(int level, int name) { return level == FI_OPT_ENDPOINT && name == FI_OPT_MIN_MULTI_RECV; }

}  // namespace

Endpoint::Endpoint(Domain& domain, const fi_info& info, void* context)
    : Object(FI_CLASS_EP, context),
      sending_{info.tx_attr != nullptr ? info.tx_attr->op_flags : 0},
      receiving_{info.rx_attr != nullptr ? info.rx_attr->op_flags : 0},
      caps_(info.caps),
      token_(info),
      messages_(*domain.device, token_.value(),
                [this](const messaging::Completion& completion) { complete(completion); }) {
  static fi_ops_ep operations{
      .size = sizeof(fi_ops_ep),
      .cancel = [](fid_t endpoint, void* operation) -> ssize_t {
        of(endpoint).messages_.cancel(operation);
        return 0;
      },
      .getopt =
          [](fid_t endpoint, int level, int name, void* value, std::size_t* size) {
            if (!is_least_room(level, name)) return -FI_ENOPROTOOPT;
            if (std::exchange(*size, sizeof(std::size_t)) < sizeof(std::size_t)) return -FI_ETOOSMALL;
            *static_cast<std::size_t*>(value) = of(endpoint).least_room_;
            return 0;
          },
      .setopt =
          [](fid_t endpoint, int level, int name, const void* value, std::size_t size) {
            if (!is_least_room(level, name)) return -FI_ENOPROTOOPT;
            if (size != sizeof(std::size_t)) return -FI_EINVAL;
            of(endpoint).least_room_ = *static_cast<const std::size_t*>(value);
            return 0;
          },
      .tx_ctx = kUnsupported,
      .rx_ctx = kUnsupported,
      .rx_size_left = kUnsupported,
      .tx_size_left = kUnsupported};
  static fi_ops_cm naming{.size = sizeof(fi_ops_cm),
                          .setname = kUnsupported,
                          .getname =
                              [](fid_t endpoint, void* into, std::size_t* size) {
                                return copy_name(of(endpoint).messages_.name(), into, *size) ? 0
                                                                                             : -FI_ETOOSMALL;
                              },
                          .getpeer = kUnsupported,
                          .connect = kUnsupported,
                          .listen = kUnsupported,
                          .accept = kUnsupported,
                          .reject = kUnsupported,
                          .shutdown = kUnsupported,
                          .join = kUnsupported};
  ops = &operations;
  cm = &naming;
  msg = &untagged_operations();
  tagged = &tagged_operations();
  used_.emplace_back(domain.users);
}

Endpoint::~Endpoint() {
  guarded([&] {
    const messaging::Statistics statistics = messages_.close();
    if (const std::optional<std::string> path = report_setting())
      append_report(*path, messages_.name(), statistics);
    return 0;
  });
}

int Endpoint::bind(::fid* other, std::uint64_t flags) {
  if (other->fclass == FI_CLASS_EQ) return 0;
  if (other->fclass == FI_CLASS_AV) {
    addresses_ = &AddressVector::of(other);
    used_.emplace_back(addresses_->users);
    return 0;
  }
  if (other->fclass != FI_CLASS_CQ && other->fclass != FI_CLASS_CNTR) return -FI_EINVAL;
  for (Side* const side : {&sending_, &receiving_}) {
    if ((flags & (side == &sending_ ? FI_SEND : FI_RECV)) == 0) continue;
    if (other->fclass == FI_CLASS_CQ) {
      side->queue = &CompletionQueue::of(other);
      side->selective = (flags & FI_SELECTIVE_COMPLETION) != 0;
    } else {
      side->counter = &Counter::of(other);
    }
    used_.emplace_back(other->fclass == FI_CLASS_CQ ? side->queue->users : side->counter->users);
  }
  return 0;
}

int Endpoint::control(int command, void* /*argument*/) {
  if (command != FI_ENABLE) return -FI_ENOSYS;
  return addresses_ != nullptr ? 0 : -FI_ENOAV;
}

int Endpoint::send(const fi_msg_tagged& message, std::uint64_t flags) {
  const std::optional<messaging::Name> to =
      addresses_ != nullptr ? addresses_->name_of(message.addr) : std::nullopt;
  if (!to || message.iov_count > kMostSendParts) return -FI_EINVAL;
  return guarded([&] {
    const bool is_tagged = (flags & FI_TAGGED) != 0;
    messaging::Send send{
        {.context = message.context, .tagged = is_tagged, .reported = sending_.reports(flags)},
        {is_tagged, (flags & FI_REMOTE_CQ_DATA) != 0, message.tag, message.data}};
    send.awaits_match = (flags & FI_MATCH_COMPLETE) != 0;
    const bool copies = message.iov_count > 1 || (send.awaits_match && (flags & FI_INJECT) != 0);
    for (const iovec& part : std::span(message.msg_iov, message.iov_count)) {
      send.bytes = {static_cast<const std::uint8_t*>(part.iov_base), part.iov_len};
      if (part.iov_len > messaging::kLargestMessage) return -FI_EMSGSIZE;
      if (copies) send.copy.insert(send.copy.end(), send.bytes.begin(), send.bytes.end());
    }
    if ((flags & FI_INJECT) != 0 && std::max(send.bytes.size(), send.copy.size()) > messaging::kLargestEager)
      return -FI_EMSGSIZE;
    return messages_.send(*to, std::move(send)) ? 0 : -FI_EAGAIN;
  });
}

int Endpoint::receive(const fi_msg_tagged& message, std::uint64_t flags) {
  if (addresses_ == nullptr || message.iov_count > 1) return -FI_EINVAL;
  messaging::Receive receive{.operation = {.context = message.context,
                                           .is_receive = true,
                                           .tagged = (flags & FI_TAGGED) != 0,
                                           .reported = receiving_.reports(flags) || (flags & FI_PEEK) != 0,
                                           .discards = (flags & FI_DISCARD) != 0},
                             .tag = message.tag,
                             .ignored_bits = message.ignore};
  if (message.iov_count == 1 && message.msg_iov != nullptr && !receive.operation.discards)
    receive.buffer = {static_cast<std::uint8_t*>(message.msg_iov->iov_base), message.msg_iov->iov_len};
  if ((flags & (FI_CLAIM | FI_PEEK)) == FI_CLAIM)
    return guarded([&] { return messages_.receive_claimed(std::move(receive)) ? 0 : -FI_EINVAL; });
  if ((caps_ & FI_DIRECTED_RECV) != 0 && message.addr != FI_ADDR_UNSPEC) {
    receive.source = addresses_->name_of(message.addr);
    if (!receive.source) return -FI_EINVAL;
  }
  if ((flags & (FI_MULTI_RECV | FI_TAGGED)) == FI_MULTI_RECV) receive.least_room = least_room_;
  return guarded([&] {
    if ((flags & FI_PEEK) == 0) return messages_.receive(std::move(receive)) ? 0 : -FI_EAGAIN;
    messages_.peek(std::move(receive), (flags & FI_CLAIM) != 0);
    return 0;
  });
}

// MPI libraries abort with little more than an error's number.
void Endpoint::explain_loss(const messaging::Completion& completion) {
  if (!completion.peer || !lost_peers_.insert(*completion.peer).second) return;
  std::string cause = "has closed its endpoint";
  if (completion.outcome == Outcome::kBroken) cause = "has broken the protocol, or refused a write";
  if (completion.outcome == Outcome::kUnreachable) cause = "cannot be reached, or has died";
  if (completion.send_error != 0)
    cause += ". The kernel refuses to send: " + std::generic_category().message(completion.send_error);
  std::fprintf(stderr, "weft: the MRC peer at %s %s\n", completion.peer->address.text().c_str(),
               cause.c_str());
}

void Endpoint::complete(const messaging::Completion& completion) {
  const messaging::Operation& operation = completion.operation;
  const messaging::Label& label = completion.label;
  const Side& side = operation.is_receive ? receiving_ : sending_;
  const bool succeeded = completion.outcome == Outcome::kDone;
  if (completion.outcome >= Outcome::kUnreachable) explain_loss(completion);
  if (side.queue != nullptr && (operation.reported || !succeeded || completion.frees_buffer)) {
    const std::uint64_t flags =
        (operation.is_receive ? FI_RECV : FI_SEND) | (operation.tagged ? FI_TAGGED : FI_MSG) |
        (label.has_data ? FI_REMOTE_CQ_DATA : 0) | (completion.frees_buffer ? FI_MULTI_RECV : 0);
    const std::size_t length = operation.discards ? label.length : completion.filled.size();
    const bool wants_source = (caps_ & FI_SOURCE) != 0 && completion.peer;
    const CompletionQueue::Entry entry{
        {operation.context, flags, length, completion.filled.data(), label.data, label.tag},
        wants_source ? addresses_->address_of(*completion.peer) : FI_ADDR_NOTAVAIL,
        error_of(completion.outcome),
        completion.send_error,
        label.length - length};
    const bool is_inject = !operation.is_receive && !operation.reported && operation.context == nullptr;
    is_inject ? side.queue->add_lost_inject(entry) : side.queue->add(entry);
  }
  if (side.counter != nullptr && completion.outcome != Outcome::kNoMessage) side.counter->count(succeeded);
}

}  // namespace weft::fabric_provider
