#include "app/cli/capture_output.h"

#include "sim/run/tap_place.h"

namespace weft::cli {
namespace {

std::filesystem::path checked_path(const RunCommand& command) {
  if (command.pcap == "-")
    throw InputError({"--pcap"}, "expected a file or a named pipe, not standard output");
  if (command.pcap == command.json) throw InputError({"--pcap"}, "--json names the same file");
  report::make_room_for(*command.pcap);
  return *command.pcap;
}

}  // namespace

sim::Tap find_tap(const sim::Setup& setup, const RunCommand& command) {
  try {
    return sim::find_tap(*setup.topology, command.pcap_at.value_or("h0"));
  } catch (const InputError& error) {
    throw InputError({"--pcap-at"}, error.what());
  }
}

CaptureOutput::CaptureOutput(const sim::Setup& setup, const RunCommand& command)
    : tap_(find_tap(setup, command)),
      builder_(setup, command.dscps.value_or(wire::Dscps())),
      draft_(checked_path(command)),
      writer_(draft_.written_path(), *command.pcap) {
  tap_.on_packet = [this](const sim::TappedPacket& seen) {
    writer_.write(seen.packet.arrival, builder_.build(seen));
  };
}

void CaptureOutput::commit() {
  writer_.finish();
  draft_.commit();
}

}  // namespace weft::cli
