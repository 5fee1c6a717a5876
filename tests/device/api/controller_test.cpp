#include "device/api/fixture.h"

namespace weft::api::test {
namespace {

class Controller : public Api {
 protected:
  static constexpr std::uint64_t kProfile = 5;

  int change_ev_profile(mrc_ctl_ev_profile_attr attr, int mask) const {
    return error_of(mrc_ctl_modify_ev_profile(context, kProfile, &attr, mask));
  }

  // Two paths in each of the two ports, for QP a.
  void connect_with_profile() const {
    ASSERT_EQ(change_ev_profile(
                  {.profile_state = MRC_CTL_PROFILE_OFFLINE, .ev_mode = MRC_CTL_EV_MODE_AUTO, .ev_count = 3},
                  MRC_CTL_EV_PROFILE_STATE | MRC_CTL_EV_PROFILE_MODE | MRC_CTL_EV_PROFILE_COUNT),
              0);
    ASSERT_EQ(change_ev_profile(
                  {.profile_state = MRC_CTL_PROFILE_ONLINE,
                   .ev_min_active = 1,
                   .ev_event_mask = MRC_CTL_EV_GOOD | MRC_CTL_EV_ASSUMED_BAD},
                  MRC_CTL_EV_PROFILE_STATE | MRC_CTL_EV_PROFILE_MIN_ACTIVE | MRC_CTL_EV_PROFILE_EVENT_MASK),
              0);
    connect(a, b, {.profile = {kProfile}}, MRC_QP_EV_PROFILE_ID);
  }

  int set_state(const mrc_ctl_ev& ev, mrc_ctl_ev_state state) const {
    mrc_ctl_ev_op_entry entry{.ev = ev, .state = state};
    return change_ev_profile({.ev_op = {MRC_CTL_EV_OP_MODIFY_EV_STATE, &entry, 1}}, MRC_CTL_EV_PROFILE_EV_OP);
  }

  int count_in_state(mrc_ctl_ev_state state) const {
    std::array<mrc_ctl_ev_op_entry, 4> entries{};
    mrc_ctl_ev_profile_attr attr{.ev_op = {MRC_CTL_EV_OP_QUERY_EV_ARRAY, entries.data(), 4}};
    EXPECT_EQ(mrc_ctl_query_ev_profile(context, kProfile, &attr, MRC_CTL_EV_PROFILE_EV_OP), 0);
    return static_cast<int>(std::ranges::count(entries, state, &mrc_ctl_ev_op_entry::state));
  }

  void set_port(std::uint8_t port, mrc_ctl_port_admin_state state) const {
    mrc_ctl_port_attr attr{state};
    ASSERT_EQ(mrc_ctl_modify_port(context, port, &attr, MRC_CTL_PORT_ADMIN_STATE), 0);
  }
};

TEST_F(Controller, DescribesTheDeviceAndRefusesWhatIsLeftOut) {
  mrc_ctl_device_attr device{};
  ASSERT_EQ(mrc_ctl_query_device(verbs, &device), 0);
  EXPECT_EQ(device.phy_port_mask, 0b110U);
  EXPECT_EQ(device.ev.ev_max_count_profile, 32U);
  EXPECT_STREQ(device.cc.algorithms[0], "uet-1.0-nscc");

  mrc_ctl_ev_fmt_profile_attr format{};
  EXPECT_EQ(error_of(mrc_ctl_modify_ev_fmt_profile(context, 1, &format, 1)), ENOTSUP);
  EXPECT_EQ(error_of(mrc_ctl_query_ev_fmt_profile(context, 1, &format, 1)), ENOTSUP);
  EXPECT_EQ(change_ev_profile({.ev_mode = MRC_CTL_EV_MODE_EXP}, MRC_CTL_EV_PROFILE_MODE), ENOTSUP);
  EXPECT_EQ(change_ev_profile({}, MRC_CTL_EV_PROFILE_EV_FIELDS_OP), ENOTSUP);
  EXPECT_EQ(change_ev_profile({.ev_op = {MRC_CTL_EV_OP_REPLACE_EV}}, MRC_CTL_EV_PROFILE_EV_OP), ENOTSUP);
}

TEST_F(Controller, AProfileMovesOneStateAtATimeAndNotWhileInUse) {
  EXPECT_EQ(change_ev_profile({MRC_CTL_PROFILE_ONLINE}, MRC_CTL_EV_PROFILE_STATE), EINVAL);
  EXPECT_EQ(move(a, {.qp_state = IBV_QPS_INIT}, 0, {.profile = {kProfile}}, MRC_QP_EV_PROFILE_ID), EINVAL);
  connect_with_profile();
  mrc_ctl_ev_profile_attr attr{.ev_op = {MRC_CTL_EV_OP_QUERY_EV_ARRAY}};
  EXPECT_EQ(error_of(mrc_ctl_query_ev_profile(context, kProfile, &attr, MRC_CTL_EV_PROFILE_EV_OP)), E2BIG);
  EXPECT_EQ(attr.ev_op.entry_count, 4);
  EXPECT_EQ(change_ev_profile({.ev_count = 8}, MRC_CTL_EV_PROFILE_COUNT), EINVAL);
  EXPECT_EQ(change_ev_profile({MRC_CTL_PROFILE_OFFLINE}, MRC_CTL_EV_PROFILE_STATE), EBUSY);
  ASSERT_EQ(move(a, {.qp_state = IBV_QPS_RESET}), 0);
  EXPECT_EQ(change_ev_profile({MRC_CTL_PROFILE_OFFLINE}, MRC_CTL_EV_PROFILE_STATE), 0);
}

TEST_F(Controller, ARunningQpKeepsOffDeniedEvs) {
  connect_with_profile();
  connect(b, a);
  EXPECT_EQ(set_state({{0, 2}, 1}, MRC_CTL_EV_DENIED), ENOENT);
  for (const mrc_ctl_ev ev : {mrc_ctl_ev{{0, 0}, 1}, {{0, 1}, 1}, {{0, 0}, 2}})
    ASSERT_EQ(set_state(ev, MRC_CTL_EV_DENIED), 0);
  EXPECT_EQ(set_state({{0, 1}, 2}, MRC_CTL_EV_DENIED), EINVAL);
  EXPECT_EQ(count_in_state(MRC_CTL_EV_DENIED), 3);
  // With the one EV that is left in a port that is down, nothing can arrive.
  set_port(2, MRC_CTL_PORT_ADMIN_DISABLED);
  ASSERT_EQ(write(kHalf), 0);
  usleep(50'000);
  ibv_wc completion{};
  EXPECT_EQ(mrc_poll_cq(sent, 1, &completion), 0);
  ASSERT_EQ(set_state({{0, 1}, 1}, MRC_CTL_EV_GOOD), 0);
  EXPECT_EQ(next_in(sent).status, IBV_WC_SUCCESS);
  EXPECT_TRUE(copied(kHalf));
}

TEST_F(Controller, EventsTellOfEvsThatFailAndRecover) {
  mrc_cq* const events = mrc_ctl_create_ev_event_cq(context, 2, nullptr, nullptr, 0);
  connect_with_profile();
  // Nothing answers until b is connected.
  ASSERT_EQ(write(kHalf), 0);
  ASSERT_TRUE(soon([&] { return count_in_state(MRC_CTL_EV_ASSUMED_BAD) == 3; }));
  std::array<mrc_ctl_ev_event, 4> seen{};
  ASSERT_EQ(mrc_ctl_poll_ev_event(events, 4, seen.data()), 2);
  EXPECT_EQ(std::tuple(seen[1].profile_id, seen[1].state, seen[1].drop_count),
            std::tuple(kProfile, MRC_CTL_EV_ASSUMED_BAD, 0U));
  connect(b, a);
  ASSERT_TRUE(soon([&] {
    return next_in(sent).status != IBV_WC_SUCCESS || mrc_ctl_poll_ev_event(events, 1, seen.data()) == 1 ||
           write(kHalf) != 0;
  }));
  EXPECT_EQ(std::tuple(seen[0].state, seen[0].drop_count), std::tuple(MRC_CTL_EV_GOOD, 1U));
  EXPECT_EQ(mrc_destroy_cq(events), 0);
}

TEST_F(Controller, ADisabledPortIsDownAndAnswersNoProbe) {
  std::array<mrc_ctl_ep_req, 2> requests{{{10, gid, gid, MRC_CTL_EV_FMT_MODE_UDP, {{0, 3}, 1}},
                                          {20, gid, gid, MRC_CTL_EV_FMT_MODE_UDP, {{0, 3}, 2}}}};
  std::array<mrc_ctl_ep_rsp, 2> responses{};
  int count = 0;
  const auto probe = [&](mrc_ctl_ep_op_type type, std::uint32_t nanoseconds) {
    return error_of(mrc_ctl_ep_batch_send_wait(context, 48, type, requests.data(), 2, nanoseconds,
                                               responses.data(), &count));
  };
  EXPECT_EQ(probe(MRC_CTL_EP_OP_PORT_STATUS_UPDATE, 1), ENOTSUP);
  ASSERT_EQ(probe(MRC_CTL_EP_OP_EV_PROBE, ~0U), 0);
  for (const mrc_ctl_ep_rsp& response : responses)
    EXPECT_TRUE(response.req_id == response.port * 10 && response.rtt > 0);

  set_port(1, MRC_CTL_PORT_ADMIN_DISABLED);
  ibv_port_attr port{};
  ASSERT_EQ(ibv_query_port(verbs, 1, &port), 0);
  EXPECT_EQ(port.state, IBV_PORT_DOWN);
  mrc_async_event event{};
  ASSERT_EQ(mrc_get_async_event(context, &event), 0);
  EXPECT_TRUE(event.event_type == IBV_EVENT_PORT_ERR && event.element.port_num == 1);
  ASSERT_TRUE(soon([&] { return probe(MRC_CTL_EP_OP_EV_PROBE, 20'000'000) == ETIMEDOUT && count == 1; }));
  EXPECT_EQ(responses[0].req_id, 20);
}

TEST_F(Controller, ACcProfileIsKeptAndUsed) {
  const auto change = [&](mrc_ctl_cc_profile_attr attr, int mask) {
    return error_of(mrc_ctl_modify_cc_profile(context, kProfile, &attr, mask | MRC_CTL_CC_PROFILE_STATE));
  };
  EXPECT_EQ(
      change({.profile_state = MRC_CTL_PROFILE_OFFLINE, .algorithm = "cubic"}, MRC_CTL_CC_PROFILE_ALGORITHM),
      ENOTSUP);
  ASSERT_EQ(change({.profile_state = MRC_CTL_PROFILE_OFFLINE, .algorithm = "uet-1.0-nscc"},
                   MRC_CTL_CC_PROFILE_ALGORITHM),
            0);
  mrc_ctl_cc_nscc_cfg nscc{.gamma = 2, .max_cwnd = 1};
  EXPECT_EQ(change({.profile_state = MRC_CTL_PROFILE_ONLINE, .cc_config = &nscc}, MRC_CTL_CC_PROFILE_CONFIG),
            EINVAL);
  nscc.gamma = 0.5;
  ASSERT_EQ(change({.profile_state = MRC_CTL_PROFILE_ONLINE, .cc_config = &nscc}, MRC_CTL_CC_PROFILE_CONFIG),
            0);
  mrc_ctl_cc_profile_attr attr{};
  ASSERT_EQ(mrc_ctl_query_cc_profile(context, kProfile, &attr, MRC_CTL_CC_PROFILE_CONFIG), 0);
  EXPECT_EQ(static_cast<const mrc_ctl_cc_nscc_cfg*>(attr.cc_config)->gamma, 0.5);

  connect(a, b, {.profile = {0, kProfile}}, MRC_QP_CC_PROFILE_ID);
  connect(b, a);
  EXPECT_EQ(change({MRC_CTL_PROFILE_OFFLINE}, 0), EBUSY);
  ASSERT_EQ(write(20'000), 0);
  EXPECT_EQ(next_in(sent).status, IBV_WC_SUCCESS);
  EXPECT_TRUE(copied(20'000));
}

class OldController : public Controller {
 protected:
  OldController() { versions = {.mrc_api_version_used = MRC_API_VER(0, 9, 0)}; }
};

TEST_F(OldController, GetsEventsThatEndBeforeTheirState) {
  mrc_cq* const events = mrc_ctl_create_ev_event_cq(context, 2, nullptr, nullptr, 0);
  connect_with_profile();
  ASSERT_EQ(write(kHalf), 0);
  ASSERT_TRUE(soon([&] { return count_in_state(MRC_CTL_EV_ASSUMED_BAD) == 3; }));
  mrc_ctl_ev_event seen{.state = MRC_CTL_EV_DENIED};
  ASSERT_EQ(mrc_ctl_poll_ev_event(events, 1, &seen), 1);
  EXPECT_EQ(std::tuple(seen.profile_id, seen.state), std::tuple(kProfile, MRC_CTL_EV_DENIED));
  EXPECT_EQ(mrc_destroy_cq(events), 0);
}

}  // namespace
}  // namespace weft::api::test
