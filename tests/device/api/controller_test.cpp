#include <netinet/in.h>

#include <cstring>
#include <set>

#include "device/api/fixture.h"

namespace weft::api::test {
namespace {

class Controller : public Api {
 protected:
  static constexpr std::uint64_t kProfile = 5;
  static constexpr std::uint64_t kFormat = 13;
  static constexpr int kShape = MRC_CTL_EV_PROFILE_STATE | MRC_CTL_EV_PROFILE_MODE |
                                MRC_CTL_EV_PROFILE_FMT_ID | MRC_CTL_EV_PROFILE_COUNT;

  static mrc_ctl_ev with_value(std::uint32_t value, std::uint8_t port) {
    mrc_ctl_ev ev{.port = port};
    std::memcpy(ev.val, &value, sizeof value);
    return ev;
  }

  int set_format(std::array<mrc_ctl_ev_fmt_field, 2> fields) const {
    mrc_ctl_ev_fmt_profile_attr attr{.profile_state = MRC_CTL_PROFILE_OFFLINE,
                                     .ev_fmt_mode = MRC_CTL_EV_FMT_MODE_UDP,
                                     .ev_fmt_op = {MRC_CTL_EV_FMT_OP_MODIFY_FIELDS, fields.data(), 2}};
    constexpr int kMask =
        MRC_CTL_EV_FMT_PROFILE_STATE | MRC_CTL_EV_FMT_PROFILE_MODE | MRC_CTL_EV_FMT_PROFILE_OP;
    if (mrc_ctl_modify_ev_fmt_profile(context, kFormat, &attr, kMask) != 0) return errno;
    attr.profile_state = MRC_CTL_PROFILE_ONLINE;
    return error_of(mrc_ctl_modify_ev_fmt_profile(context, kFormat, &attr, MRC_CTL_EV_FMT_PROFILE_STATE));
  }

  void go_online_with(const std::vector<mrc_ctl_ev>& evs) const {
    ASSERT_EQ(set_format({8, 8}), 0);
    ASSERT_EQ(change_ev_profile({.profile_state = MRC_CTL_PROFILE_OFFLINE,
                                 .ev_mode = MRC_CTL_EV_MODE_EXP,
                                 .ev_fmt_profile_id = kFormat,
                                 .ev_count = static_cast<std::uint32_t>(evs.size())},
                                kShape),
              0);
    for (const mrc_ctl_ev& ev : evs) {
      EXPECT_EQ(change_ev_profile({MRC_CTL_PROFILE_ONLINE}, MRC_CTL_EV_PROFILE_STATE), EINVAL);
      mrc_ctl_ev_op_entry entry{.ev_new = ev, .state = MRC_CTL_EV_GOOD};
      ASSERT_EQ(change_ev_profile({.ev_op = {MRC_CTL_EV_OP_REPLACE_EV, &entry, 1}}, MRC_CTL_EV_PROFILE_EV_OP),
                0);
    }
    ASSERT_EQ(change_ev_profile({MRC_CTL_PROFILE_ONLINE}, MRC_CTL_EV_PROFILE_STATE), 0);
  }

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

  EXPECT_EQ(device.ev.ev_fmt_mode_mask, MRC_CTL_EV_FMT_MODE_UDP);
  mrc_ctl_ev_fmt_profile_attr format{.ev_fmt_mode = MRC_CTL_EV_FMT_MODE_SRV6};
  EXPECT_EQ(error_of(mrc_ctl_modify_ev_fmt_profile(context, 1, &format, MRC_CTL_EV_FMT_PROFILE_MODE)),
            ENOTSUP);
  EXPECT_EQ(set_format({8, 9}), E2BIG);
}

TEST_F(Controller, GeneratedEvsCountThroughTheirFields) {
  ASSERT_EQ(set_format({8, 8}), 0);
  std::array<mrc_ctl_ev_field, 2> fields{{{8, 0xC0, 1, 2, 0x30}, {6, 0x01, 2, 3, 0x0A}}};
  ASSERT_EQ(change_ev_profile({.profile_state = MRC_CTL_PROFILE_OFFLINE,
                               .ev_mode = MRC_CTL_EV_MODE_GEN,
                               .ev_fmt_profile_id = kFormat,
                               .ev_count = 8,
                               .ev_fields_op = {MRC_CTL_EV_FIELDS_OP_MODIFY_FIELDS, fields.data(), 2}},
                              kShape | MRC_CTL_EV_PROFILE_EV_FIELDS_OP),
            0);
  std::array<mrc_ctl_ev_op_entry, 8> entries{};
  mrc_ctl_ev_profile_attr attr{.ev_op = {MRC_CTL_EV_OP_QUERY_EV_ARRAY, entries.data(), 8}};
  ASSERT_EQ(mrc_ctl_query_ev_profile(context, kProfile, &attr, MRC_CTL_EV_PROFILE_EV_OP), 0);
  const std::array<std::uint32_t, 4> expected{0xD009, 0xD00B, 0xE009, 0xE00B};
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const mrc_ctl_ev ev = with_value(expected[index / 2], static_cast<std::uint8_t>(index % 2 + 1));
    EXPECT_EQ(std::memcmp(&entries[index].ev, &ev, sizeof ev), 0) << index;
  }
}

TEST_F(Controller, ExplicitEvsAndTheTrafficClassReachThePackets) {
  // A socket stands in for a device with the next UDP port.
  const int spy = socket(AF_INET, SOCK_DGRAM, 0);
  sockaddr_in address{AF_INET, htons(4792)};
  std::memcpy(&address.sin_addr, &gid.raw[12], 4);
  const int on = 1;
  ASSERT_EQ(bind(spy, reinterpret_cast<sockaddr*>(&address), sizeof address) +
                setsockopt(spy, IPPROTO_IP, IP_RECVTOS, &on, sizeof on),
            0);

  go_online_with({with_value(20001, 1), with_value(20002, 1)});
  ASSERT_EQ(move(a, {.qp_state = IBV_QPS_INIT}, 0, {.profile = {kProfile}}, MRC_QP_EV_PROFILE_ID), 0);
  ibv_qp_attr attr{.qp_state = IBV_QPS_RTR, .path_mtu = IBV_MTU_2048, .dest_qp_num = 0x10020};
  attr.ah_attr = {.grh = {.dgid = gid, .traffic_class = 40 << 2}, .is_global = 1};
  ASSERT_EQ(move(a, attr, IBV_QP_AV | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_PATH_MTU), 0);
  ASSERT_EQ(move(a, {.qp_state = IBV_QPS_RTS}, IBV_QP_SQ_PSN), 0);
  ASSERT_EQ(write(8) + write(8), 0);
  std::set<int> ports;
  for (int packet = 0; packet < 2; ++packet) {
    alignas(cmsghdr) std::array<std::uint8_t, 64> control{};
    msghdr header{&address, sizeof address, nullptr, 0, control.data(), control.size()};
    ASSERT_GE(recvmsg(spy, &header, 0), 0);
    ports.insert(ntohs(address.sin_port));
    EXPECT_EQ(control[CMSG_LEN(0)] >> 2, 40);
  }
  EXPECT_EQ(ports, (std::set{20001, 20002}));
  close(spy);
}

TEST_F(Controller, WritesCompleteOnExplicitEvsThatBothPortsShare) {
  go_online_with({with_value(20001, 1), with_value(20002, 1), with_value(20002, 1), with_value(20001, 2)});
  connect(a, b, {.profile = {kProfile}}, MRC_QP_EV_PROFILE_ID);
  connect(b, a);
  EXPECT_EQ(set_state(with_value(20002, 1), MRC_CTL_EV_DENIED), 0);
  EXPECT_EQ(count_in_state(MRC_CTL_EV_DENIED), 2);
  ASSERT_EQ(write(kHalf), 0);
  EXPECT_EQ(next_in(sent).status, IBV_WC_SUCCESS);
  EXPECT_TRUE(copied(kHalf));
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
