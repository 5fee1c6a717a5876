#include "device/api/cc_profiles.h"

#include <cmath>
#include <string_view>

#include "device/api/adapter.h"
#include "device/api/profiles.h"

namespace weft::api {
namespace {

void check_nscc(const mrc_ctl_cc_nscc_cfg& given) {
  for (const float value : {given.eta, given.fi, given.fi_scale, given.gamma, given.max_md_jump}) {
    need(std::isfinite(value) && value >= 0);
  }
  need(given.gamma <= 1 && given.max_md_jump <= 1 && given.qa_gate < 32);
}

void modify_cc_profile(mrc_context& context, std::uint64_t id, const mrc_ctl_cc_profile_attr& attr,
                       int bits) {
  const net::Device::Access nic = context.lock();
  CcProfile next = profile_or_new(context.adapter->cc_profiles, id);
  const mrc_ctl_profile_state before = next.state;
  MaskedCopy mask(bits);
  next.state = next_state(mask, attr, before, next.users != 0);
  need(mask.left() == 0 || (before != MRC_CTL_PROFILE_ONLINE && next.state != MRC_CTL_PROFILE_INIT));
  if (mask.take(MRC_CTL_CC_PROFILE_ALGORITHM)) {
    next.uses_nscc = attr.algorithm != nullptr;
    need(!next.uses_nscc || std::string_view(attr.algorithm) == kNsccName, ENOTSUP);
  } else {
    need(before != MRC_CTL_PROFILE_INIT || next.state == before);
  }
  if (mask.take(MRC_CTL_CC_PROFILE_CONFIG) && next.uses_nscc) {
    need(attr.cc_config != nullptr);
    next.nscc = *static_cast<const mrc_ctl_cc_nscc_cfg*>(attr.cc_config);
    check_nscc(next.nscc);
  }
  need(mask.left() == 0);
  store_profile(context.adapter->cc_profiles, id, next);
}

}  // namespace

congestion::NsccConfig nscc_of(const mrc_ctl_cc_nscc_cfg& given, const net::Nic& nic, std::uint32_t mtu) {
  net::Options options = nic.options();
  if (given.base_rtt != 0) options.base_rtt = Time::ns(given.base_rtt);
  if (given.target_delay != 0) options.target_delay = Time::ns(given.target_delay);
  if (given.max_cwnd != 0) options.max_window = Bytes(given.max_cwnd);
  congestion::NsccConfig config = net::usual_nscc(options, nic.attachment(), mtu);
  const auto replace = [](double& usual, auto value) {
    if (value != 0) usual = static_cast<double>(value);
  };
  replace(config.adjust_bytes_threshold, given.adjust_bytes_threshold);
  replace(config.eta, given.eta);
  replace(config.fair_increase, given.fi);
  replace(config.fast_increase_scale, given.fi_scale);
  replace(config.gamma, given.gamma);
  replace(config.max_md_jump, given.max_md_jump);
  if (given.adjust_period_threshold != 0) config.adjust_period = Time::ns(given.adjust_period_threshold);
  if (given.qa_threshold != 0) config.qa_threshold = Time::ns(given.qa_threshold);
  if (given.qa_gate != 0) config.qa_gate = given.qa_gate;
  config.quick_adapt = given.disable_qa == 0;
  return config;
}

}  // namespace weft::api

using namespace weft;
using namespace weft::api;

int mrc_ctl_modify_cc_profile(mrc_context* context, uint64_t id, mrc_ctl_cc_profile_attr* attr, int mask) {
  return as_minus_one([&] {
    need(context != nullptr && attr != nullptr);
    modify_cc_profile(*context, id, *attr, mask);
  });
}

int mrc_ctl_query_cc_profile(mrc_context* context, uint64_t id, mrc_ctl_cc_profile_attr* attr, int mask) {
  return as_minus_one([&] {
    need(context != nullptr && attr != nullptr);
    const net::Device::Access nic = context->lock();
    const auto found = context->adapter->cc_profiles.find(id);
    const CcProfile* const profile = found == context->adapter->cc_profiles.end() ? nullptr : &found->second;
    const bool uses_nscc = profile != nullptr && profile->uses_nscc;
    attr->profile_state = attr->cur_profile_state =
        profile != nullptr ? profile->state : MRC_CTL_PROFILE_INIT;
    if ((mask & MRC_CTL_CC_PROFILE_ALGORITHM) != 0) attr->algorithm = uses_nscc ? kNsccName : nullptr;
    if ((mask & MRC_CTL_CC_PROFILE_CONFIG) != 0) attr->cc_config = uses_nscc ? &profile->nscc : nullptr;
  });
}
