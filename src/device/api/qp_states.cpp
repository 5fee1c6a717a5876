// A QP's attributes, and its way from RESET to RTS.
//
// OCP's header ties each attribute to one transition, and real programs do not keep to that. So an attribute
// may come at any time before it takes effect, and those of RC that MRC lacks are kept for queries and have
// no effect.
#include "device/api/errors.h"
#include "device/api/masked_copy.h"
#include "device/api/qp.h"

using namespace weft;
using namespace weft::api;

namespace {

constexpr int kPeerAttributes = IBV_QP_AV | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_PATH_MTU;
constexpr int kResponderAttributes = MRC_QP_MAX_WIMM_DEST | MRC_QP_MPR_DEST;
constexpr int kRequestorAttributes = MRC_QP_MAX_WIMM | MRC_QP_MPR | MRC_QP_TIMEOUT | MRC_QP_EV_PROFILE_ID |
                                     MRC_QP_CC_PROFILE_ID | MRC_QP_RETRY_CNT | MRC_QP_CAP;

void take_verbs_attributes(const ibv_qp_attr& from, int mask, ibv_qp_attr& to) {
  MaskedCopy copy(mask);
  copy.take(IBV_QP_STATE | IBV_QP_CUR_STATE | IBV_QP_MIN_RNR_TIMER | IBV_QP_MAX_QP_RD_ATOMIC |
            IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE);
  copy(IBV_QP_ACCESS_FLAGS, from.qp_access_flags, to.qp_access_flags);
  copy(IBV_QP_PKEY_INDEX, from.pkey_index, to.pkey_index);
  copy(IBV_QP_PORT, from.port_num, to.port_num);
  copy(IBV_QP_AV, from.ah_attr, to.ah_attr);
  copy(IBV_QP_PATH_MTU, from.path_mtu, to.path_mtu);
  copy(IBV_QP_DEST_QPN, from.dest_qp_num, to.dest_qp_num);
  copy(IBV_QP_RQ_PSN, from.rq_psn, to.rq_psn);
  copy(IBV_QP_SQ_PSN, from.sq_psn, to.sq_psn);
  copy(IBV_QP_TIMEOUT, from.timeout, to.timeout);
  copy(IBV_QP_RETRY_CNT, from.retry_cnt, to.retry_cnt);
  copy(IBV_QP_RNR_RETRY, from.rnr_retry, to.rnr_retry);
  need(copy.left() == 0 && to.pkey_index == 0 && to.dest_qp_num <= Psn::kMask &&
       number_in(to.path_mtu) <= IBV_MTU_4096);
}

template <class Profile>
Profile* online_profile(std::map<std::uint64_t, Profile>& profiles, std::uint64_t id) {
  const auto found = profiles.find(id);
  if (found == profiles.end() && id == 0) return nullptr;
  need(found != profiles.end() && found->second.state == MRC_CTL_PROFILE_ONLINE);
  return &found->second;
}

void take_mrc_attributes(const mrc_context& context, const mrc_qp_attr& from, int mask, QpAttributes& next) {
  mrc_qp_attr& to = next.mrc;
  MaskedCopy copy(mask);
  copy(MRC_QP_MAX_WIMM, from.wimm.max_wimm, to.wimm.max_wimm);
  copy(MRC_QP_MAX_WIMM_DEST, from.wimm.max_wimm_dest, to.wimm.max_wimm_dest);
  copy(MRC_QP_MPR, from.mpr.mpr, to.mpr.mpr);
  copy(MRC_QP_MPR_DEST, from.mpr.mpr_dest, to.mpr.mpr_dest);
  copy(MRC_QP_TIMEOUT, from.timeout, to.timeout);
  copy(MRC_QP_HINT, from.qp_hint, to.qp_hint);
  copy(MRC_QP_CAP, from.cap, to.cap);
  copy(MRC_QP_VENDOR_CFG, from.vendor_cfg, to.vendor_cfg);
  if (copy(MRC_QP_RETRY_CNT, from.retry, to.retry)) next.has_retries = true;
  if (copy(MRC_QP_EV_PROFILE_ID, from.profile.ev_profile_id, to.profile.ev_profile_id)) {
    next.ev_profile = online_profile(context.adapter->ev_profiles, to.profile.ev_profile_id);
  }
  if (copy(MRC_QP_CC_PROFILE_ID, from.profile.cc_profile_id, to.profile.cc_profile_id)) {
    next.cc_profile = online_profile(context.adapter->cc_profiles, to.profile.cc_profile_id);
  }
  need(copy.left() == 0 && std::max(to.wimm.max_wimm, to.wimm.max_wimm_dest) <= net::kMostImmediates);
  need(to.mpr.mpr != 0 && to.mpr.mpr_dest != 0 && to.timeout <= 24);
  need(to.retry.linear_cnt <= 7 && to.retry.exp_cnt <= mrc::kRetryForever);
  need(to.qp_hint == nullptr || to.qp_hint->context == &context);
}

void check_transition(ibv_qp_state from, std::uint32_t to, int verbs_mask, int mask) {
  const bool stays = to == from && (from == IBV_QPS_INIT || from == IBV_QPS_RTS);
  need(stays || (to == number_in(from) + 1 && to <= IBV_QPS_RTS));
  if (to == IBV_QPS_RTR) need((verbs_mask & kPeerAttributes) == kPeerAttributes);
  if (from >= IBV_QPS_RTR) need((verbs_mask & kPeerAttributes) == 0 && (mask & kResponderAttributes) == 0);
  if (from == IBV_QPS_RTR) need((verbs_mask & IBV_QP_SQ_PSN) != 0);
  if (from == IBV_QPS_RTS) need((verbs_mask & IBV_QP_SQ_PSN) == 0 && (mask & kRequestorAttributes) == 0);
}

// Empty for traffic class 0, which leaves the choice to the device.
std::optional<std::uint8_t> dscp_of(const QpAttributes& attributes) {
  const auto dscp = static_cast<std::uint8_t>(attributes.verbs.ah_attr.grh.traffic_class >> 2);
  return dscp == 0 ? std::nullopt : std::optional(dscp);
}

net::QpFeatures features_of(const mrc_qp_attr& attr) {
  return {.dynamic_mpr = (attr.cap & MRC_QP_CAP_DYNAMIC_MPR) != 0,
          .service_time = (attr.cap & MRC_QP_CAP_SVC_TIME_DEST_UNSUPPORTED) == 0,
          .penalties = (attr.vendor_cfg[0] & 1) == 0};
}

net::ReceiveSetup receive_setup(const net::Nic& nic, const QpAttributes& attributes) {
  const ibv_qp_attr& verbs = attributes.verbs;
  need(verbs.ah_attr.is_global != 0 && verbs.ah_attr.grh.sgid_index < kGidsPerPort);
  need(verbs.path_mtu >= IBV_MTU_256 && bytes_of(verbs.path_mtu) <= nic.attachment().mtu);
  // The peer would take every packet for a trimmed one.
  if (const auto dscp = dscp_of(attributes)) need(!nic.options().dscps.marks_trimmed(*dscp));
  const net::Remote peer = nic.locate(address_of(verbs.ah_attr.grh.dgid), verbs.dest_qp_num);
  need(nic.reaches(peer), ENETUNREACH);
  return {peer,
          verbs.dest_qp_num,
          Psn(verbs.rq_psn),
          bytes_of(verbs.path_mtu),
          attributes.mrc.mpr.mpr_dest,
          attributes.mrc.wimm.max_wimm_dest};
}

net::SendSetup send_setup(const net::Nic& nic, const QpAttributes& attributes) {
  const mrc_qp_attr& given = attributes.mrc;
  net::SendSetup setup{.first_psn = Psn(attributes.verbs.sq_psn),
                       .mpr = given.mpr.mpr,
                       .max_immediates = given.wimm.max_wimm,
                       .least_timeout = mrc::kTimeoutUnit * (std::int64_t{1} << given.timeout),
                       .trimmable = (given.cap & MRC_QP_CAP_TRIM_NACK_DEST_UNSUPPORTED) == 0,
                       .dscp = dscp_of(attributes)};
  if (attributes.has_retries) setup.retries = {given.retry.linear_cnt, given.retry.exp_cnt};
  if (attributes.ev_profile != nullptr) setup.evs = attributes.ev_profile->evs;
  if (const CcProfile* const profile = attributes.cc_profile) {
    setup.congestion_control = profile->uses_nscc;
    setup.nscc = nscc_of(profile->nscc, nic, bytes_of(attributes.verbs.path_mtu));
  }
  return setup;
}

void modify(mrc_qp& qp, const ibv_qp_attr& verbs, int verbs_mask, const mrc_qp_attr& attr, int mask) {
  const net::Device::Access nic = qp.context->lock();
  const ibv_qp_state from = qp.state();
  const std::uint32_t to = number_in((verbs_mask & IBV_QP_STATE) != 0 ? verbs.qp_state : from);
  need((verbs_mask & IBV_QP_CUR_STATE) == 0 || number_in(verbs.cur_qp_state) == from);
  if (to == IBV_QPS_ERR) return nic->fail(*qp.pair);
  if (to == IBV_QPS_RESET) {
    qp.pair->reset();
    return qp.set({});
  }
  check_transition(from, to, verbs_mask, mask);
  QpAttributes next = qp.attributes;
  take_verbs_attributes(verbs, verbs_mask, next.verbs);
  take_mrc_attributes(*qp.context, attr, mask, next);
  next.verbs.qp_state = static_cast<ibv_qp_state>(to);
  if (to == IBV_QPS_RTR) nic->connect(*qp.pair, receive_setup(*nic, next));
  if (from == IBV_QPS_RTR) qp.pair->start_sending(send_setup(*nic, next), nic->now());
  qp.pair->features() = features_of(next.mrc);
  qp.pair->allow_remote_writes((next.verbs.qp_access_flags & IBV_ACCESS_REMOTE_WRITE) != 0);
  qp.set(next);
}

}  // namespace

int mrc_modify_qp(mrc_qp* qp, ibv_qp_attr* verbs_attr, int verbs_mask, mrc_qp_attr* attr, int mask) {
  static constexpr ibv_qp_attr kNoVerbsAttr{};
  static constexpr mrc_qp_attr kNoAttr{};
  return as_number([&] {
    need(qp != nullptr && (verbs_attr != nullptr || verbs_mask == 0) && (attr != nullptr || mask == 0));
    modify(*qp, verbs_attr != nullptr ? *verbs_attr : kNoVerbsAttr, verbs_mask,
           attr != nullptr ? *attr : kNoAttr, mask);
  });
}

int mrc_query_qp(mrc_qp* qp, ibv_qp_attr* verbs_attr, int /*verbs_mask*/, mrc_qp_attr* attr, int /*mask*/,
                 mrc_qp_init_attr* init_attr) {
  return as_number([&] {
    need(qp != nullptr);
    const net::Device::Access nic = qp->context->lock();
    if (verbs_attr != nullptr) {
      *verbs_attr = qp->attributes.verbs;
      verbs_attr->qp_state = verbs_attr->cur_qp_state = qp->state();
      verbs_attr->cap = qp->init.cap;
    }
    if (attr != nullptr) *attr = qp->attributes.mrc;
    if (init_attr != nullptr) *init_attr = qp->init;
  });
}
