// The sending half of a QP: it gives an mrc::Requestor real memory, ports and timers.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "device/net/qp_context.h"
#include "network/mrc/requestor.h"
#include "network/wire/messages.h"

namespace weft::net {

struct Retries {
  std::uint32_t linear = 0;
  std::uint32_t exponential = 0;
};

// Paths 0 to per_plane - 1 of each plane, with no spares.
struct EvChoice {
  std::uint32_t per_plane = 0;
  std::uint32_t min_active = 0;
  std::vector<Ev> denied;        // never all
  std::map<Ev, EvValue> values;  // for each EV that is not denied, or none. The back end has reserved them
};

struct SendSetup {
  Psn first_psn;
  std::uint32_t mpr = kUsualMpr;
  std::uint32_t max_immediates = kMostImmediates;
  Time least_timeout;
  bool trimmable = true;             // if the device sends such packets at all
  std::optional<std::uint8_t> dscp;  // of data, in place of the device's
  std::optional<Retries> retries;    // without them it tries until the device's peer timeout
  std::optional<EvChoice> evs;
  bool congestion_control = true;
  std::optional<congestion::NsccConfig> nscc;  // by default, usual_nscc()
};

// NSCC for the device's links, with room in the window for the delays of software.
congestion::NsccConfig usual_nscc(const Options& options, const Attachment& attachment, std::uint32_t mtu);

class Sender {
 public:
  Sender(QpContext& qp, const SendSetup& setup, Time now);
  Sender(const Sender&) = delete;
  Sender& operator=(const Sender&) = delete;

  // At most mrc::kMaxMessageLength bytes.
  void post(Time now, WriteRequest request);
  std::size_t outstanding() const { return requests_.size(); }

  // A SACK, a NACK or an ACK.
  void handle_answer(const Arrival& arrival);
  void handle_port_status(const mrc::EndpointRequest& update);
  void handle_local_ports(Time now);
  void handle_timer(Time now);
  // Sends packets on one EV, if the windows and the ports allow it, and returns how many.
  std::uint32_t transmit(Time now);
  // Tells the listener what has completed.
  void report(Time now);
  // When handle_timer() or transmit() will next have something to do.
  Time next_deadline(Time now) const;

  void fail();
  bool failed() const { return requestor_.failed(); }

  // `revived` is given another chance if it was assumed bad.
  void change_evs(Time now, const EvChoice& choice, std::optional<Ev> revived);
  const mrc::EvSet& evs() const { return requestor_.evs(); }

 private:
  struct Request {
    WriteRequest write;
    bool bad_key = false;
  };

  mrc::Config make_config(const SendSetup& setup) const;
  bool send(Time now, const mrc::Transmission& packet);
  const EvValue* value_of(Ev ev) const;
  std::optional<Ev> echoed_ev(const Arrival& arrival, std::uint32_t entropy) const;
  mrc::Timing timing_of(Time now, const wire::Sack& sack) const;
  void handle_sack(const Arrival& arrival, const wire::Sack& sack);
  void handle_nack(const Arrival& arrival, const wire::Nack& nack);
  std::optional<wire::ByteView> payload_of(const WriteRequest& request, const mrc::Write& packet);
  void note_progress(Time now);
  Time give_up_at() const;
  void complete(Status status);
  void report_evs();
  wire::QpPair qps() const { return {qp_->number, qp_->peer_number}; }

  QpContext* qp_;
  bool has_own_retries_;
  std::uint8_t dscp_;
  mrc::Config config_;
  mrc::Requestor requestor_;
  std::map<Ev, EvValue> values_;

  std::deque<Request> requests_;
  std::uint64_t completed_ = 0;  // the requestor knows a request by how many came before it
  bool held_ = false;            // a request has a bad key, and it and the later ones are never sent
  std::vector<std::uint8_t> gathered_;

  Sequence delivered_;
  Time progress_at_;
  std::uint32_t timeouts_since_progress_ = 0;
  std::uint64_t send_errors_at_progress_ = 0;
  std::vector<Ev> reported_bad_;
  bool evs_changed_ = false;
};

}  // namespace weft::net
