#include "app/facade/capture_output.h"

#include "sim/run/tap_place.h"

namespace weft::facade {
namespace {

std::filesystem::path checked_path(const RunOptions& options) {
  if (options.pcap == "-")
    throw InputError({"--pcap"}, "expected a file or a named pipe, not standard output");
  if (options.pcap == options.json) throw InputError({"--pcap"}, "--json names the same file");
  report::make_room_for(*options.pcap);
  return *options.pcap;
}

}  // namespace

sim::Tap find_tap(const sim::Setup& setup, const RunOptions& options) {
  try {
    return sim::find_tap(*setup.topology, options.pcap_at.value_or("h0"));
  } catch (const InputError& error) {
    throw InputError({"--pcap-at"}, error.what());
  }
}

CaptureOutput::CaptureOutput(const sim::Setup& setup, const RunOptions& options)
    : tap_(find_tap(setup, options)),
      builder_(setup, options.dscps.value_or(wire::Dscps())),
      draft_(checked_path(options)),
      writer_(draft_.written_path(), *options.pcap) {
  tap_.on_packet = [this](const sim::TappedPacket& seen) {
    // Pauses and credits belong to the link, and are no packets of MRC.
    if (seen.packet.kind != PacketKind::kLinkFrame) writer_.write(seen.packet.arrival, builder_.build(seen));
  };
}

void CaptureOutput::commit() {
  writer_.finish();
  draft_.commit();
}

}  // namespace weft::facade
