/* The controller API of OCP's Multipath Reliable Connection, version 1.0.1. Names, values and layouts are
 * OCP's. What lib_mrc.so leaves out is marked ENOTSUP, and fails with that.
 *
 * A software device belongs to one process, so these calls need no privilege and govern that process's QPs.
 * Ports count from 1. Unless a comment says otherwise, a call returns 0, or -1 and sets errno. */
#ifndef WEFT_MRC_CTL_H
#define WEFT_MRC_CTL_H

#include <infiniband/verbs.h>
#include <mrc.h>
#include <mrc_ctl_api_ver.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MRC_CTL_MAX_VENDOR_CFG_SIZE 128
#define MRC_CTL_EV_MAX_BYTES 32

/* ---- The device and its ports */

enum mrc_ctl_protocol_version {
  MRC_CTL_PROTOCOL_VERSION_0 = 0,
  MRC_CTL_PROTOCOL_VERSION_1 = 0x1,
};

enum mrc_ctl_attr_opt {
  MRC_CTL_OPT_CAP_EV_PROFILE_MODIFY_ONLINE = 0x1,
  MRC_CTL_OPT_CAP_CC_PROFILE_MODIFY_ONLINE = 0x2,
  MRC_CTL_OPT_CAP_EV_EVENT = 0x4,
  MRC_CTL_OPT_CAP_EV_EXPLICIT_RANGE = 0x8,
  MRC_CTL_OPT_CAP_EV_EVENT_PRECISE_DROP_CNT = 0x10,
  MRC_CTL_OPT_CAP_EP_OP_EV_PROBE = 0x20,
};

struct mrc_ctl_device_attr {
  uint32_t mrc_ctl_protocol_version;
  struct {
    uint32_t ev_max_fmt_profiles;
    uint32_t ev_max_profiles;
    uint32_t ev_max_count;
    uint32_t ev_free_count;
    uint32_t ev_max_count_profile;
    uint32_t ev_count_align;
    uint32_t ev_max_width;      /* in bits */
    uint32_t ev_fmt_mode_mask;  /* bits of mrc_ctl_ev_fmt_mode */
    uint32_t ev_mode_mask;      /* bits of mrc_ctl_ev_mode */
    uint32_t ev_op_max_entries; /* 0 is no limit */
  } ev;
  struct {
    uint32_t cc_max_profiles;
    const char** algorithms; /* ends with NULL */
  } cc;
  uint32_t phy_port_mask; /* bit N is port N */
  uint32_t opt_attr;      /* bits of mrc_ctl_attr_opt */
};

void mrc_ctl_query_version(uint32_t* current, uint32_t* oldest, uint32_t* vendor_current,
                           uint32_t* vendor_oldest);
int mrc_ctl_query_device(struct ibv_context* verbs, struct mrc_ctl_device_attr* attr);
#if MRC_CTL_API_VER_USED >= MRC_CTL_API_VER(1, 0, 1)
int mrc_ctl_query_device_ex(struct ibv_context* verbs, struct mrc_context* context,
                            struct mrc_ctl_device_attr* attr, int* supported);
#endif

enum mrc_ctl_port_admin_state {
  MRC_CTL_PORT_ADMIN_DISABLED = 0, /* it neither sends nor receives, and peers are told */
  MRC_CTL_PORT_ADMIN_ENABLED = 1,
};

enum mrc_ctl_port_attr_mask {
  MRC_CTL_PORT_ADMIN_STATE = 0x1,
};

struct mrc_ctl_port_attr {
  enum mrc_ctl_port_admin_state port_admin_state;
};

int mrc_ctl_query_port(struct mrc_context* context, uint8_t port, struct mrc_ctl_port_attr* attr, int mask);
int mrc_ctl_modify_port(struct mrc_context* context, uint8_t port, struct mrc_ctl_port_attr* attr, int mask);

/* ---- Profiles
 *
 * The caller picks an id and moves its profile one state at a time. QPs can use one that is ONLINE,
 * and it stays so (EBUSY) while any does. profile_state is the state wanted, and cur_profile_state the
 * present. */

enum mrc_ctl_profile_state {
  MRC_CTL_PROFILE_INIT = 0,
  MRC_CTL_PROFILE_OFFLINE = 1,
  MRC_CTL_PROFILE_ONLINE = 2,
};

/* ---- How EVs are laid out in packets. Format profiles are ENOTSUP: the device's back end decides that. */

enum mrc_ctl_ev_fmt_mode {
  MRC_CTL_EV_FMT_MODE_STEV = 0x1,
  MRC_CTL_EV_FMT_MODE_SRV6 = 0x2,
  MRC_CTL_EV_FMT_MODE_UDP = 0x4,
};

enum mrc_ctl_ev_fmt_op {
  MRC_CTL_EV_FMT_OP_MODIFY_FIELDS = 0,
  MRC_CTL_EV_FMT_OP_QUERY_FIELDS = 1,
};

enum mrc_ctl_ev_fmt_profile_attr_mask {
  MRC_CTL_EV_FMT_PROFILE_STATE = 0x1,
  MRC_CTL_EV_FMT_PROFILE_CUR_STATE = 0x2,
  MRC_CTL_EV_FMT_PROFILE_MODE = 0x4,
  MRC_CTL_EV_FMT_PROFILE_OP = 0x8,
  MRC_CTL_EV_FMT_VENDOR_CFG = INT32_MIN, /* bit 31 */
};

struct mrc_ctl_ev_fmt_field {
  uint8_t width;
};

struct mrc_ctl_ev_fmt_profile_attr {
  enum mrc_ctl_profile_state profile_state;
  enum mrc_ctl_profile_state cur_profile_state;
  enum mrc_ctl_ev_fmt_mode ev_fmt_mode;
  struct {
    enum mrc_ctl_ev_fmt_op op;
    struct mrc_ctl_ev_fmt_field* fmt_fields;
    int fmt_field_count;
  } ev_fmt_op;
  uint8_t vendor_cfg[MRC_CTL_MAX_VENDOR_CFG_SIZE];
};

int mrc_ctl_modify_ev_fmt_profile(struct mrc_context* context, uint64_t id,
                                  struct mrc_ctl_ev_fmt_profile_attr* attr, int mask);
int mrc_ctl_query_ev_fmt_profile(struct mrc_context* context, uint64_t id,
                                 struct mrc_ctl_ev_fmt_profile_attr* attr, int mask);

/* ---- EV profiles */

typedef uint8_t mrc_ctl_ev_t[MRC_CTL_EV_MAX_BYTES];

/* In lib_mrc.so, val starts with the path's number within its port, in two bytes, high byte first. */
struct mrc_ctl_ev {
  mrc_ctl_ev_t val;
  uint8_t port;
};

#define MRC_CTL_EV_UNPOPULATED ((struct mrc_ctl_ev){{0}, 0})

enum mrc_ctl_ev_state {
  MRC_CTL_EV_GOOD = 0x1,
  MRC_CTL_EV_ASSUMED_BAD = 0x2, /* by at least one QP of the profile; setting it is ENOTSUP */
  MRC_CTL_EV_DENIED = 0x4,
  MRC_CTL_EV_UNKNOWN = INT32_MIN, /* bit 31 */
};

enum mrc_ctl_ev_mode {
  MRC_CTL_EV_MODE_AUTO = 0x1,
  MRC_CTL_EV_MODE_EXP = 0x2, /* ENOTSUP */
  MRC_CTL_EV_MODE_GEN = 0x4, /* ENOTSUP */
};

enum mrc_ctl_ev_op {
  MRC_CTL_EV_OP_REPLACE_EV = 0,      /* ENOTSUP */
  MRC_CTL_EV_OP_MODIFY_EV_STATE = 1, /* reads each entry's ev and state, and stops at the first that fails */
  MRC_CTL_EV_OP_QUERY_EV_STATE = 2,  /* reads ev and fills in state */
  MRC_CTL_EV_OP_QUERY_EV_ARRAY =
      3, /* fills in both and sets entry_count, which with E2BIG is what it needs */
};

enum mrc_ctl_ev_op_flags {
  MRC_CTL_EV_OP_F_ALL_COPIES = 0x1,
};

struct mrc_ctl_ev_op_entry {
  struct mrc_ctl_ev ev;
  struct mrc_ctl_ev ev_new;
  enum mrc_ctl_ev_state state;
  uint32_t flags;
};

enum mrc_ctl_ev_fields_op {
  MRC_CTL_EV_FIELDS_OP_MODIFY_FIELDS = 0,
  MRC_CTL_EV_FIELDS_OP_QUERY_FIELDS = 1,
};

struct mrc_ctl_ev_field {
  uint32_t width;
  uint32_t init_val;
  uint32_t min_val;
  uint32_t max_val;
  uint32_t mask;
};

enum mrc_ctl_ev_profile_attr_mask {
  MRC_CTL_EV_PROFILE_STATE = 0x1,
  MRC_CTL_EV_PROFILE_CUR_STATE = 0x2,
  MRC_CTL_EV_PROFILE_MODE = 0x4,
  MRC_CTL_EV_PROFILE_FMT_ID = 0x8, /* means nothing in the automatic mode */
  MRC_CTL_EV_PROFILE_COUNT = 0x10,
  MRC_CTL_EV_PROFILE_MIN_ACTIVE = 0x20,
  MRC_CTL_EV_PROFILE_EVENT_MASK = 0x40,
  MRC_CTL_EV_PROFILE_EV_OP = 0x80,
  MRC_CTL_EV_PROFILE_EV_FIELDS_OP = 0x100,   /* ENOTSUP */
  MRC_CTL_EV_PROFILE_VENDOR_CFG = INT32_MIN, /* bit 31 */
};

struct mrc_ctl_ev_profile_attr {
  enum mrc_ctl_profile_state profile_state;
  enum mrc_ctl_profile_state cur_profile_state;
  enum mrc_ctl_ev_mode ev_mode;
  uint64_t ev_fmt_profile_id;
  uint32_t ev_count;      /* over all ports, rounded up to equally many in each */
  uint32_t ev_min_active; /* losses take no EV out of use below this */
  int ev_event_mask;      /* MRC_CTL_EV_GOOD and MRC_CTL_EV_ASSUMED_BAD */
  struct {
    enum mrc_ctl_ev_op op;
    struct mrc_ctl_ev_op_entry* entries;
    int entry_count;
  } ev_op;
  struct {
    enum mrc_ctl_ev_fields_op op;
    struct mrc_ctl_ev_field* fields;
    int field_count;
  } ev_fields_op;
  uint8_t vendor_cfg[MRC_CTL_MAX_VENDOR_CFG_SIZE];
};

/* OFFLINE needs the mode and the count. While ONLINE, only the EVs' states can change. */
int mrc_ctl_modify_ev_profile(struct mrc_context* context, uint64_t id, struct mrc_ctl_ev_profile_attr* attr,
                              int mask);
int mrc_ctl_query_ev_profile(struct mrc_context* context, uint64_t id, struct mrc_ctl_ev_profile_attr* attr,
                             int mask);

/* ---- Congestion control profiles */

enum mrc_ctl_cc_profile_attr_mask {
  MRC_CTL_CC_PROFILE_STATE = 0x1,
  MRC_CTL_CC_PROFILE_CUR_STATE = 0x2,
  MRC_CTL_CC_PROFILE_ALGORITHM = 0x4,
  MRC_CTL_CC_PROFILE_CONFIG = 0x8,
  MRC_CTL_CC_PROFILE_VENDOR_CFG = INT32_MIN, /* bit 31 */
};

struct mrc_ctl_cc_profile_attr {
  enum mrc_ctl_profile_state profile_state;
  enum mrc_ctl_profile_state cur_profile_state;
  const char* algorithm; /* "uet-1.0-nscc", or NULL for no congestion control */
  const void* cc_config; /* a struct mrc_ctl_cc_nscc_cfg; that of a query lasts until the profile changes */
  uint8_t vendor_cfg[MRC_CTL_MAX_VENDOR_CFG_SIZE];
};

/* Times are nanoseconds and sizes bytes. In lib_mrc.so, a member that is 0 keeps the device's default. */
struct mrc_ctl_cc_nscc_cfg {
  uint8_t disable_qa;
  uint32_t adjust_bytes_threshold;
  uint32_t adjust_period_threshold;
  uint32_t base_rtt;
  float eta;
  float fi;
  float fi_scale;
  float gamma;
  float max_md_jump;
  uint32_t max_cwnd;
  uint8_t qa_gate;
  uint32_t qa_threshold;
  uint32_t target_delay;
};

/* OFFLINE needs the algorithm. Nothing can change while ONLINE. */
int mrc_ctl_modify_cc_profile(struct mrc_context* context, uint64_t id, struct mrc_ctl_cc_profile_attr* attr,
                              int mask);
int mrc_ctl_query_cc_profile(struct mrc_context* context, uint64_t id, struct mrc_ctl_cc_profile_attr* attr,
                             int mask);

/* ---- EV events */

/* A program that is built for a version below 1.0.1 must give it to mrc_create_context(), as
 * mrc_api_version_used: that selects the size of the events that it is handed. */
struct mrc_ctl_ev_event {
  uint64_t profile_id;
  struct mrc_ctl_ev ev;
  uint32_t drop_count; /* events before this one that found the CQ full */
#if MRC_CTL_API_VER_USED >= MRC_CTL_API_VER(1, 0, 1)
  enum mrc_ctl_ev_state state;
#endif
};

/* As mrc_create_cq(). It gets the events of every profile, and drops those that do not fit. */
struct mrc_cq* mrc_ctl_create_ev_event_cq(struct mrc_context* context, int cqe, void* cq_context,
                                          struct mrc_comp_channel* channel, int comp_vector);
/* Returns how many it stored, or an error number negated. */
int mrc_ctl_poll_ev_event(struct mrc_cq* cq, int num_entries, struct mrc_ctl_ev_event* events);

/* ---- Probes */

enum mrc_ctl_ep_op_type {
  MRC_CTL_EP_OP_EV_PROBE = 0,
  MRC_CTL_EP_OP_PORT_STATUS_UPDATE = 1, /* ENOTSUP: the device sends its own */
};

struct mrc_ctl_ep_req {
  uint16_t req_id;
  union ibv_gid sgid;
  union ibv_gid dgid;
  enum mrc_ctl_ev_fmt_mode ev_fmt_mode; /* the one that the device reports */
  struct mrc_ctl_ev req_ev;
  union {
    struct {
      uint32_t port_status;
    } port_status_update;
  } op;
};

struct mrc_ctl_ep_rsp {
  uint16_t req_id;
  uint8_t port;     /* at which it arrived */
  unsigned int rtt; /* in nanoseconds */
  uint8_t adj_svc_time;
};

/* Sends the requests with the DSCP req_tc, and waits up to rsp_timeout nanoseconds for the responses. rsp
 * needs room for num_req, and gets them in the order of arrival; with ETIMEDOUT it holds those that came. */
int mrc_ctl_ep_batch_send_wait(struct mrc_context* context, uint8_t req_tc, enum mrc_ctl_ep_op_type op_type,
                               struct mrc_ctl_ep_req* req, int num_req, uint32_t rsp_timeout,
                               struct mrc_ctl_ep_rsp* rsp, int* num_rsp);

#ifdef __cplusplus
}
#endif

#endif
