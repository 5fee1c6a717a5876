// From the settings of congestion control to a controller's parameters, for any transport.
#pragma once

#include "network/congestion/controller.h"
#include "network/topology/topology.h"
#include "sim/scenario/setup.h"

namespace weft::sim {

// The scenario's controller before any setting of its own, on a link of this rate.
congestion::Config controller_defaults(const Scenario& scenario, Rate line_rate);

// Whether transport.nscc.max_window limits a sender, by a controller or by credits.
bool has_window(const Scenario& scenario);

// Whether transport.nscc.base_rtt applies. A window needs it, and so does a NIC that judges paths by their
// delay.
bool uses_base_rtt(const Scenario& scenario);
// That setting where it applies, and else Setup::round_trip.
Time base_round_trip(const Setup& setup);

// The window that a NIC needs unless the user says otherwise. transport.nscc.base_rtt must be filled in.
Bytes usual_window(const Scenario& scenario);

// Fills in transport.nscc from Setup::round_trip. Every controller with a window takes its limits from there.
void derive_window_settings(Setup& setup);
// Fills in the settings of the scenario's controller.
void derive_controller_settings(Setup& setup);

// For a QP that can send at `line_rate`.
congestion::Config congestion_config(const Setup& setup, Rate line_rate);

}  // namespace weft::sim
