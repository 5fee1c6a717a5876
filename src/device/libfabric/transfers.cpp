// libfabric's many forms of sending and receiving, each as the most general one.
#include <bit>

#include "device/libfabric/endpoint.h"

namespace weft::fabric_provider {
namespace {

using std::size_t;
using std::uint64_t;

constexpr uint64_t kInjected = FI_INJECT | Endpoint::kSilent;

ssize_t send_parts(fid_ep* endpoint, uint64_t flags, const fi_msg_tagged& message) {
  Endpoint& own = Endpoint::of(endpoint);
  return own.send(message, flags | ((flags & FI_INJECT) != 0 ? 0 : own.send_flags()));
}

ssize_t send_whole(fid_ep* endpoint, uint64_t flags, const void* bytes, size_t length,
                   fi_msg_tagged message) {
  const iovec whole{std::bit_cast<void*>(bytes), length};
  message.msg_iov = &whole;
  message.iov_count = 1;
  return send_parts(endpoint, flags, message);
}

ssize_t receive_parts(fid_ep* endpoint, uint64_t kind, const fi_msg_tagged& message) {
  return Endpoint::of(endpoint).receive(message, kind | Endpoint::of(endpoint).receive_flags());
}

fi_msg_tagged with_no_tag(const fi_msg& message) {
  return {message.msg_iov, message.desc, message.iov_count, message.addr, 0, 0,
          message.context, message.data};
}

}  // namespace

fi_ops_msg& untagged_operations() {
  static fi_ops_msg operations{
      .size = sizeof(fi_ops_msg),
      .recv =
          [](fid_ep* endpoint, void* into, size_t length, void*, fi_addr_t from, void* context) {
            const iovec whole{into, length};
            return receive_parts(endpoint, 0, {&whole, nullptr, 1, from, 0, 0, context});
          },
      .recvv =
          [](fid_ep* endpoint, const iovec* parts, void**, size_t count, fi_addr_t from, void* context) {
            return receive_parts(endpoint, 0, {parts, nullptr, count, from, 0, 0, context});
          },
      .recvmsg = [](fid_ep* endpoint, const fi_msg* message, uint64_t flags) -> ssize_t {
        return Endpoint::of(endpoint).receive(with_no_tag(*message), flags & ~FI_TAGGED);
      },
      .send =
          [](fid_ep* endpoint, const void* bytes, size_t length, void*, fi_addr_t to, void* context) {
            return send_whole(endpoint, 0, bytes, length, {.addr = to, .context = context});
          },
      .sendv =
          [](fid_ep* endpoint, const iovec* parts, void**, size_t count, fi_addr_t to, void* context) {
            return send_parts(endpoint, 0, {parts, nullptr, count, to, 0, 0, context});
          },
      .sendmsg = [](fid_ep* endpoint, const fi_msg* message, uint64_t flags) -> ssize_t {
        return Endpoint::of(endpoint).send(with_no_tag(*message), flags & ~FI_TAGGED);
      },
      .inject = [](fid_ep* endpoint, const void* bytes, size_t length,
                   fi_addr_t to) { return send_whole(endpoint, kInjected, bytes, length, {.addr = to}); },
      .senddata =
          [](fid_ep* endpoint, const void* bytes, size_t length, void*, uint64_t data, fi_addr_t to,
             void* context) {
            return send_whole(endpoint, FI_REMOTE_CQ_DATA, bytes, length,
                              {.addr = to, .context = context, .data = data});
          },
      .injectdata =
          [](fid_ep* endpoint, const void* bytes, size_t length, uint64_t data, fi_addr_t to) {
            return send_whole(endpoint, kInjected | FI_REMOTE_CQ_DATA, bytes, length,
                              {.addr = to, .data = data});
          }};
  return operations;
}

fi_ops_tagged& tagged_operations() {
  static fi_ops_tagged operations{
      .size = sizeof(fi_ops_tagged),
      .recv =
          [](fid_ep* endpoint, void* into, size_t length, void*, fi_addr_t from, uint64_t tag,
             uint64_t ignore, void* context) {
            const iovec whole{into, length};
            return receive_parts(endpoint, FI_TAGGED, {&whole, nullptr, 1, from, tag, ignore, context});
          },
      .recvv =
          [](fid_ep* endpoint, const iovec* parts, void**, size_t count, fi_addr_t from, uint64_t tag,
             uint64_t ignore, void* context) {
            return receive_parts(endpoint, FI_TAGGED, {parts, nullptr, count, from, tag, ignore, context});
          },
      .recvmsg = [](fid_ep* endpoint, const fi_msg_tagged* message, uint64_t flags) -> ssize_t {
        return Endpoint::of(endpoint).receive(*message, flags | FI_TAGGED);
      },
      .send =
          [](fid_ep* endpoint, const void* bytes, size_t length, void*, fi_addr_t to, uint64_t tag,
             void* context) {
            return send_whole(endpoint, FI_TAGGED, bytes, length,
                              {.addr = to, .tag = tag, .context = context});
          },
      .sendv =
          [](fid_ep* endpoint, const iovec* parts, void**, size_t count, fi_addr_t to, uint64_t tag,
             void* context) {
            return send_parts(endpoint, FI_TAGGED, {parts, nullptr, count, to, tag, 0, context});
          },
      .sendmsg = [](fid_ep* endpoint, const fi_msg_tagged* message, uint64_t flags) -> ssize_t {
        return Endpoint::of(endpoint).send(*message, flags | FI_TAGGED);
      },
      .inject =
          [](fid_ep* endpoint, const void* bytes, size_t length, fi_addr_t to, uint64_t tag) {
            return send_whole(endpoint, FI_TAGGED | kInjected, bytes, length, {.addr = to, .tag = tag});
          },
      .senddata =
          [](fid_ep* endpoint, const void* bytes, size_t length, void*, uint64_t data, fi_addr_t to,
             uint64_t tag, void* context) {
            return send_whole(endpoint, FI_TAGGED | FI_REMOTE_CQ_DATA, bytes, length,
                              {.addr = to, .tag = tag, .context = context, .data = data});
          },
      .injectdata =
          [](fid_ep* endpoint, const void* bytes, size_t length, uint64_t data, fi_addr_t to, uint64_t tag) {
            return send_whole(endpoint, FI_TAGGED | kInjected | FI_REMOTE_CQ_DATA, bytes, length,
                              {.addr = to, .tag = tag, .data = data});
          }};
  return operations;
}

}  // namespace weft::fabric_provider
