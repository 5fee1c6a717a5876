// Making QPs and their hints, and posting work.
#include "device/api/qp.h"

#include <arpa/inet.h>

#include "device/api/cq.h"
#include "device/api/errors.h"
#include "device/api/masked_copy.h"

using namespace weft;
using namespace weft::api;

namespace {

ibv_wc_status status_of(net::Status status) {
  switch (status) {
    case net::Status::kSuccess:
      return IBV_WC_SUCCESS;
    case net::Status::kRetriesExceeded:
      return IBV_WC_RETRY_EXC_ERR;
    case net::Status::kRemoteInvalidRequest:
      return IBV_WC_REM_INV_REQ_ERR;
    case net::Status::kRemoteAccessError:
      return IBV_WC_REM_ACCESS_ERR;
    case net::Status::kRemoteOperationError:
      return IBV_WC_REM_OP_ERR;
    case net::Status::kLocalProtectionError:
      return IBV_WC_LOC_PROT_ERR;
    case net::Status::kFlushed:
      break;
  }
  return IBV_WC_WR_FLUSH_ERR;
}

void deliver(const mrc_qp& qp, const net::Completion& completion) {
  const bool received = completion.kind == net::Completion::Kind::kReceive;
  ibv_wc entry{.wr_id = completion.id,
               .status = status_of(completion.status),
               .opcode = received ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RDMA_WRITE,
               .vendor_err = static_cast<std::uint32_t>(completion.send_error),
               .byte_len = completion.length,
               .qp_num = qp.pair->number()};
  if (received && completion.status == net::Status::kSuccess) {
    entry.imm_data = htonl(completion.immediate);
    entry.src_qp = qp.attributes.verbs.dest_qp_num;
    entry.wc_flags = IBV_WC_WITH_IMM;
  }
  (received ? qp.init.recv_cq : qp.init.send_cq)->add(entry, completion.solicited);
}

net::Listener listener_of(mrc_qp* qp) {
  return {[qp](const net::Completion& completion) { deliver(*qp, completion); },
          [qp](mrc::Syndrome syndrome) {
            ibv_event_type type = IBV_EVENT_QP_FATAL;
            if (syndrome == mrc::Syndrome::kInvalidRequest) type = IBV_EVENT_QP_REQ_ERR;
            if (syndrome == mrc::Syndrome::kRemoteAccessError) type = IBV_EVENT_QP_ACCESS_ERR;
            qp->context->events->push({{.qp = qp}, type}, &qp->unacknowledged_async_events);
          },
          [qp](Ev ev, bool assumed_bad) { note_ev_health(*qp, ev, assumed_bad); }};
}

void check_init(const mrc_context* context, const mrc_qp_init_attr& init) {
  for (const mrc_cq* const cq : {init.send_cq, init.recv_cq}) {
    need(cq != nullptr && cq->context == context && !cq->for_ev_events);
  }
  need(init.pd != nullptr && init.pd->context == context->verbs);
  need(std::max(init.cap.max_send_wr, init.cap.max_recv_wr) <= kMostRequests &&
       std::max(init.cap.max_send_sge, init.cap.max_recv_sge) <= kMostSegments &&
       init.cap.max_inline_data <= kMostInlineBytes);
  constexpr std::uint64_t kWrites = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;
  need((init.send_ops_flags & ~kWrites) == 0 && number_in(init.protocol_version) <= MRC_PROTOCOL_VERSION_1,
       ENOTSUP);
}

net::WriteRequest request_of(const mrc_qp& qp, const ibv_send_wr& wr) {
  const bool with_immediate = number_in(wr.opcode) == IBV_WR_RDMA_WRITE_WITH_IMM;
  if (!with_immediate && number_in(wr.opcode) != IBV_WR_RDMA_WRITE)
    throw std::invalid_argument("MRC has only Write and Write with Immediate, and this request is neither");
  need(!with_immediate || qp.attributes.mrc.wimm.max_wimm != 0);
  need(static_cast<std::uint32_t>(wr.num_sge) <= qp.init.cap.max_send_sge &&
       (wr.num_sge == 0 || wr.sg_list != nullptr));
  net::WriteRequest request{.id = wr.wr_id,
                            .remote_address = wr.wr.rdma.remote_addr,
                            .remote_key = net::Key{wr.wr.rdma.rkey},
                            .immediate = with_immediate ? std::optional(ntohl(wr.imm_data)) : std::nullopt,
                            .signaled = qp.init.sq_sig_all != 0 || (wr.send_flags & IBV_SEND_SIGNALED) != 0,
                            .solicited = (wr.send_flags & IBV_SEND_SOLICITED) != 0};
  for (const ibv_sge& part : std::span(wr.sg_list, static_cast<std::size_t>(wr.num_sge))) {
    if ((wr.send_flags & IBV_SEND_INLINE) == 0) {
      request.segments.push_back({part.addr, part.length, net::Key{part.lkey}});
      continue;
    }
    need(request.bytes.size() + part.length <= qp.init.cap.max_inline_data);
    const auto* const first = std::bit_cast<const std::uint8_t*>(static_cast<std::uintptr_t>(part.addr));
    request.bytes.insert(request.bytes.end(), first, first + part.length);
  }
  need(request.length() <= mrc::kMaxMessageLength);
  return request;
}

// Posts a list of requests up to the first that fails.
template <class Request>
int post_list(mrc_qp* qp, Request* next, Request** bad, const auto& post) {
  const int error = as_number([&] {
    need(qp != nullptr);
    const net::Device::Access nic = qp->context->lock();
    for (; next != nullptr; next = next->next) post(*nic, *next);
  });
  if (error != 0 && bad != nullptr) *bad = next;
  return error;
}

int copy_hint(mrc_qp_hint* hint, mrc_qp_hint_attr* attr, int mask, bool into_hint) {
  return as_minus_one([&] {
    need(hint != nullptr && attr != nullptr);
    const net::Device::Access nic = hint->context->lock();
    const mrc_qp_hint_attr& from = into_hint ? *attr : hint->attr;
    mrc_qp_hint_attr& to = into_hint ? hint->attr : *attr;
    MaskedCopy copy(mask);
    mrc_qp_hint_attr next = to;
    copy(MRC_QP_HINT_NUM_QPS_PER_PEER, from.num_qps_per_peer, next.num_qps_per_peer);
    copy(MRC_QP_HINT_NUM_SEND_PEERS, from.num_send_peers, next.num_send_peers);
    copy(MRC_QP_HINT_NUM_REMOTE_RECV_PEERS, from.num_remote_recv_peers, next.num_remote_recv_peers);
    copy(MRC_QP_HINT_VENDOR_CFG, from.vendor_cfg, next.vendor_cfg);
    need(copy.left() == 0);
    to = next;
  });
}

}  // namespace

void mrc_qp::set(const QpAttributes& next) {
  if (next.mrc.qp_hint != nullptr) ++next.mrc.qp_hint->users;
  if (attributes.mrc.qp_hint != nullptr) --attributes.mrc.qp_hint->users;
  if (next.cc_profile != nullptr) ++next.cc_profile->users;
  if (attributes.cc_profile != nullptr) --attributes.cc_profile->users;
  if (next.ev_profile != attributes.ev_profile) {
    if (next.ev_profile != nullptr) next.ev_profile->users[this];
    if (attributes.ev_profile != nullptr) attributes.ev_profile->users.erase(this);
  }
  attributes = next;
}

mrc_qp* mrc_create_qp(mrc_context* context, mrc_qp_init_attr* init_attr) {
  return as_pointer([&] {
    need(context != nullptr && init_attr != nullptr);
    check_init(context, *init_attr);
    auto qp = std::make_unique<mrc_qp>(mrc_qp{context, *init_attr});
    const net::Device::Access nic = context->lock();
    qp->pair = &nic->create_qp(net::Domain{init_attr->pd->handle}, listener_of(qp.get()));
    ++init_attr->send_cq->users;
    ++init_attr->recv_cq->users;
    ++static_cast<ProtectionDomain*>(init_attr->pd)->users;
    ++context->children;
    return qp.release();
  });
}

int mrc_destroy_qp(mrc_qp* qp) {
  return as_number([&] {
    need(qp != nullptr);
    {
      const net::Device::Access nic = qp->context->lock();
      qp->pair->reset();
      qp->set({});
    }
    qp->context->events->drain_for_destroy(qp->unacknowledged_async_events);
    const net::Device::Access nic = qp->context->lock();
    nic->destroy_qp(*qp->pair);
    --qp->init.send_cq->users;
    --qp->init.recv_cq->users;
    --static_cast<ProtectionDomain*>(qp->init.pd)->users;
    --qp->context->children;
    delete qp;
  });
}

int mrc_get_qpn(mrc_qp* qp, uint32_t* qpn) {
  return as_minus_one([&] {
    need(qp != nullptr && qpn != nullptr);
    *qpn = qp->pair->number();
  });
}

int mrc_post_send(mrc_qp* qp, ibv_send_wr* wr, ibv_send_wr** bad_wr) {
  return post_list(qp, wr, bad_wr, [&](net::Nic& nic, const ibv_send_wr& request) {
    need(qp->state() == IBV_QPS_RTS || qp->state() == IBV_QPS_ERR);
    need(qp->pair->failed() || qp->pair->sender()->outstanding() < qp->init.cap.max_send_wr, ENOMEM);
    nic.post_write(*qp->pair, request_of(*qp, request));
  });
}

int mrc_post_recv(mrc_qp* qp, ibv_recv_wr* wr, ibv_recv_wr** bad_wr) {
  return post_list(qp, wr, bad_wr, [&](net::Nic& nic, const ibv_recv_wr& request) {
    need(qp->state() != IBV_QPS_RESET &&
         static_cast<std::uint32_t>(request.num_sge) <= qp->init.cap.max_recv_sge);
    need(qp->pair->posted_receives() < qp->init.cap.max_recv_wr, ENOMEM);
    nic.post_receive(*qp->pair, request.wr_id);
  });
}

mrc_qp_hint* mrc_create_qp_hint(mrc_context* context, mrc_qp_hint_init_attr* init_attr) {
  return as_pointer([&] {
    need(context != nullptr && init_attr != nullptr);
    auto* const hint = new mrc_qp_hint{context, init_attr->attr};
    const net::Device::Access nic = context->lock();
    ++context->children;
    return hint;
  });
}

int mrc_query_qp_hint(mrc_qp_hint* hint, mrc_qp_hint_attr* attr, int mask) {
  return copy_hint(hint, attr, mask, false);
}

int mrc_modify_qp_hint(mrc_qp_hint* hint, mrc_qp_hint_attr* attr, int mask) {
  return copy_hint(hint, attr, mask, true);
}

int mrc_destroy_qp_hint(mrc_qp_hint* hint) {
  return as_minus_one([&] {
    need(hint != nullptr);
    const net::Device::Access nic = hint->context->lock();
    need(hint->users == 0, EBUSY);
    --hint->context->children;
    delete hint;
  });
}
