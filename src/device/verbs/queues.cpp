// Plain verbs' RC QPs, CQs and completion channels, each around one of MRC's. They can only write.
#include <memory>

#include "device/verbs/context.h"

using weft::api::as_pointer;
using weft::api::need;
using weft::verbs::Context;

namespace {

template <class Handle, class Own>
struct Wrapper : Handle {
  static Own* inside(Handle* handle) {
    return handle == nullptr ? nullptr : static_cast<Wrapper*>(handle)->own;
  }
  // Deletes the wrapper once `destroy` has destroyed what is inside.
  static int destroy(Handle* handle, int (*destroy)(Own*)) {
    const int error = destroy(inside(handle));
    if (error == 0) delete static_cast<Wrapper*>(handle);
    return error;
  }

  Own* own = nullptr;
};

using Channel = Wrapper<ibv_comp_channel, mrc_comp_channel>;
using Cq = Wrapper<ibv_cq, mrc_cq>;
using Qp = Wrapper<ibv_qp, mrc_qp>;

}  // namespace

// The header's inline functions call through `ops`.
Context::Context(ibv_device& listed) : VerbsContext(listed), mrc_(mrc_create_context(this, nullptr)) {
  need(mrc_ != nullptr, errno);
  ops.poll_cq = [](ibv_cq* cq, int count, ibv_wc* into) { return mrc_poll_cq(Cq::inside(cq), count, into); };
  ops.req_notify_cq = [](ibv_cq* cq, int solicited) { return mrc_req_notify_cq(Cq::inside(cq), solicited); };
  ops.post_send = [](ibv_qp* qp, ibv_send_wr* wr, ibv_send_wr** bad) {
    return mrc_post_send(Qp::inside(qp), wr, bad);
  };
  ops.post_recv = [](ibv_qp* qp, ibv_recv_wr* wr, ibv_recv_wr** bad) {
    return mrc_post_recv(Qp::inside(qp), wr, bad);
  };
}

ibv_comp_channel* ibv_create_comp_channel(ibv_context* context) {
  return as_pointer([&]() -> ibv_comp_channel* {
    auto channel = std::make_unique<Channel>(Channel{{context}});
    const int error = mrc_create_comp_channel(Context::own(context).mrc(), &channel->own);
    need(error == 0, error);
    mrc_get_comp_channel_fd(channel->own, &channel->fd);
    return channel.release();
  });
}

int ibv_destroy_comp_channel(ibv_comp_channel* channel) {
  return Channel::destroy(channel, mrc_destroy_comp_channel);
}

ibv_cq* ibv_create_cq(ibv_context* context, int cqe, void* cq_context, ibv_comp_channel* channel,
                      int comp_vector) {
  return as_pointer([&]() -> ibv_cq* {
    auto cq = std::make_unique<Cq>(
        Cq{{.context = context, .channel = channel, .cq_context = cq_context, .cqe = cqe}});
    cq->own =
        mrc_create_cq(Context::own(context).mrc(), cqe, cq.get(), Channel::inside(channel), comp_vector);
    need(cq->own != nullptr, errno);
    return cq.release();
  });
}

int ibv_destroy_cq(ibv_cq* cq) { return Cq::destroy(cq, mrc_destroy_cq); }

int ibv_get_cq_event(ibv_comp_channel* channel, ibv_cq** cq, void** cq_context) {
  mrc_cq* own = nullptr;
  void* wrapper = nullptr;
  if (mrc_get_cq_event(Channel::inside(channel), &own, &wrapper) != 0) return -1;
  *cq = static_cast<Cq*>(wrapper);
  *cq_context = (*cq)->cq_context;
  return 0;
}

void ibv_ack_cq_events(ibv_cq* cq, unsigned int nevents) { mrc_ack_cq_events(Cq::inside(cq), nevents); }

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* qp_init_attr) {
  return as_pointer([&]() -> ibv_qp* {
    need(pd != nullptr && qp_init_attr != nullptr);
    const ibv_qp_init_attr& given = *qp_init_attr;
    need(weft::api::number_in(given.qp_type) == IBV_QPT_RC && given.srq == nullptr, ENOTSUP);
    auto qp = std::make_unique<Qp>(Qp{{.context = pd->context,
                                       .qp_context = given.qp_context,
                                       .pd = pd,
                                       .send_cq = given.send_cq,
                                       .recv_cq = given.recv_cq,
                                       .qp_type = IBV_QPT_RC}});
    mrc_qp_init_attr init{};
    init.send_cq = Cq::inside(given.send_cq);
    init.recv_cq = Cq::inside(given.recv_cq);
    init.cap = given.cap;
    init.sq_sig_all = given.sq_sig_all;
    init.pd = pd;
    qp->own = mrc_create_qp(Context::own(pd->context).mrc(), &init);
    need(qp->own != nullptr, errno);
    mrc_get_qpn(qp->own, &qp->qp_num);
    return qp.release();
  });
}

int ibv_destroy_qp(ibv_qp* qp) { return Qp::destroy(qp, mrc_destroy_qp); }

int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask) {
  const int error = mrc_modify_qp(Qp::inside(qp), attr, attr_mask, nullptr, 0);
  if (error == 0 && (attr_mask & IBV_QP_STATE) != 0) qp->state = attr->qp_state;
  return error;
}

int ibv_query_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask, ibv_qp_init_attr* init_attr) {
  mrc_qp_init_attr init{};
  const int error = mrc_query_qp(Qp::inside(qp), attr, attr_mask, nullptr, 0, &init);
  if (error == 0 && init_attr != nullptr)
    *init_attr = {qp->qp_context, qp->send_cq, qp->recv_cq, nullptr, init.cap, IBV_QPT_RC, init.sq_sig_all};
  return error;
}

// Packets are placed as they come.
int ibv_query_qp_data_in_order(ibv_qp* /*qp*/, ibv_wr_opcode /*op*/, uint32_t /*flags*/) { return 0; }
ibv_qp_ex* ibv_qp_to_qp_ex(ibv_qp* /*qp*/) { return nullptr; }
