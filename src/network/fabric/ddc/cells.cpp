#include "network/fabric/ddc/cells.h"

#include "network/fabric/scheduled/chip_device.h"
#include "network/fabric/scheduled/core.h"
#include "network/fabric/scheduled/edge.h"

namespace weft::fabric::ddc {
namespace {

using scheduled::Label;

constexpr std::uint32_t kSmallestCell = 64;

class Segmenter {
 public:
  struct Segments {
    std::uint32_t cells;
    std::uint32_t last_bytes;
  };

  explicit Segmenter(const CellSettings& cells)
      : size_(static_cast<std::uint32_t>(cells.size.count())),
        header_(static_cast<std::uint32_t>(cells.header.count())),
        packet_header_(static_cast<std::uint32_t>(cells.packet_header.count())) {}

  std::uint32_t full_bytes() const { return size_ + header_; }

  Segments segment(std::uint32_t frame_bytes) const {
    const std::uint32_t content = frame_bytes - kPreambleAndGap + packet_header_;
    const std::uint32_t cells = divide_up(content, size_);
    return {cells, std::max(content - (cells - 1) * size_, kSmallestCell) + header_};
  }

  std::uint32_t train_bytes(std::uint32_t frame_bytes) const {
    const Segments train = segment(frame_bytes);
    return (train.cells - 1) * full_bytes() + train.last_bytes;
  }

 private:
  std::uint32_t size_;
  std::uint32_t header_;
  std::uint32_t packet_header_;
};

class Cells {
 public:
  using Config = CellSettings;

  Cells(const Config& config, scheduled::Chip& chip) : chip_(chip), config_(config), segmenter_(config) {}

  double overhead() const {
    return ratio(cell_bytes(config_, chip_.config().largest_frame), chip_.config().largest_frame);
  }
  static bool is_plain(const Packet& /*packet*/) { return false; }
  std::uint32_t pieces(Label label) const {
    return config_.exact ? segmenter_.segment(label.frame_bytes).cells : 1;
  }
  static void prefetch_route(const Packet& /*packet*/) {}
  PortIndex route(const Packet& packet) { return chip_.next_in_turn(packet); }

  void launch(std::uint32_t /*queue*/, Packet& packet, Time now, UnitContext& context) {
    const std::uint16_t frame_bytes = packet.wire_bytes;
    const auto send = [&](std::uint32_t bytes, bool later_cell, bool spared) {
      scheduled::set_label(packet, {.frame_bytes = frame_bytes, .later_cell = later_cell, .spared = spared});
      packet.wire_bytes = static_cast<std::uint16_t>(bytes);
      chip_.send(chip_.next_in_turn(packet), packet, now, context);
    };
    if (!config_.exact) return send(segmenter_.train_bytes(frame_bytes), false, false);
    const Segmenter::Segments segments = segmenter_.segment(frame_bytes);
    context.counters.packets_sent += segments.cells - 1;
    // Cells take the links in turn, so a fixed one of them could always miss a lossy link, or always meet it.
    const std::uint64_t draw =
        mix(chip_.random_key() + scheduled::offset_of(packet), static_cast<std::uint64_t>(now.in_ps()));
    const std::uint32_t exposed = 1 + bits_below(draw, segments.cells);
    for (std::uint32_t cell = 1; cell <= segments.cells; ++cell) {
      send(cell == segments.cells ? segments.last_bytes : segmenter_.full_bytes(), cell > 1, cell != exposed);
    }
  }

  void signal_congestion(Packet& packet, PortIndex /*port*/, UnitContext& /*context*/) {
    Label label = scheduled::label_of(packet);
    label.congested = true;
    scheduled::set_label(packet, label);
    ++chip_.stats().congestion_signals;
  }

 private:
  scheduled::Chip& chip_;
  Config config_;
  Segmenter segmenter_;
};

}  // namespace

Bytes cell_bytes(const CellSettings& cells, Bytes frame) {
  return Bytes(Segmenter(cells).train_bytes(static_cast<std::uint32_t>(frame.count())));
}

std::unique_ptr<Device> make_device(const scheduled::Config& config, scheduled::ChipSpec spec,
                                    const CellSettings& cells) {
  for (PortIndex port = spec.hosts; port < spec.ports.size(); ++port) {
    spec.ports[port].link.counts_as_packet = [](const Packet& cell) {
      return !scheduled::label_of(cell).spared;
    };
  }
  if (spec.hosts == 0)
    return std::make_unique<scheduled::ChipDevice<scheduled::Core<Cells>>>(config, spec, cells);
  return std::make_unique<scheduled::ChipDevice<scheduled::Edge<Cells>>>(config, spec, cells);
}

}  // namespace weft::fabric::ddc
