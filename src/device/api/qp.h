// A QP as verbs sees it: its state and attributes, around the device's own QP. The device's lock guards it.
#pragma once

#include <cstdint>

#include "device/api/adapter.h"

struct mrc_qp_hint {
  mrc_context* context;
  mrc_qp_hint_attr attr;
  std::uint32_t users = 0;
};

namespace weft::api {

inline constexpr std::uint32_t kMostInlineBytes = 4096;

// What mrc_modify_qp() has set.
struct QpAttributes {
  ibv_qp_attr verbs{.qp_state = IBV_QPS_RESET};
  mrc_qp_attr mrc{.mpr = {net::kUsualMpr, net::kUsualMpr},
                  .wimm = {net::kMostImmediates, net::kMostImmediates},
                  .retry = {7, mrc::kRetryForever}};
  bool has_retries = false;
  EvProfile* ev_profile = nullptr;
  CcProfile* cc_profile = nullptr;
};

}  // namespace weft::api

struct mrc_qp {
  ibv_qp_state state() const { return pair->failed() ? IBV_QPS_ERR : attributes.verbs.qp_state; }
  // Sets the attributes, and registers the QP with the hint and the profiles that they name.
  void set(const weft::api::QpAttributes& next);

  mrc_context* context;
  mrc_qp_init_attr init;
  weft::net::QueuePair* pair = nullptr;
  weft::api::QpAttributes attributes;
  weft::api::EventQueue::Unacknowledged unacknowledged_async_events = 0;
};
