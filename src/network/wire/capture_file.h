// Capture files, through libpcap. Every failure is an InputError that names the file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/units.h"
#include "network/wire/decode.h"

struct pcap;
struct pcap_dumper;

namespace weft::wire {

struct ClosePcap {
  void operator()(pcap* handle) const;
  void operator()(pcap_dumper* dumper) const;
};

struct CapturedFrame {
  std::int64_t seconds = 0;  // since 1970, which Time cannot hold
  std::int64_t nanoseconds = 0;
  ByteView bytes;             // valid until the next frame is read
  std::size_t wire_size = 0;  // before the snap length cut it
};

// Whether `bytes` start as pcap or pcapng does.
bool looks_like_capture(std::string_view bytes);
// The same of a regular file. A pipe is left unread.
bool is_capture_file(const std::string& path);

// Reads pcap and pcapng. The path "-" is standard input.
class CaptureReader {
 public:
  explicit CaptureReader(std::string path);

  LinkLayer link() const { return link_; }
  // Empty at the end. A file that is cut short or damaged gives the frames before the fault, and then throws.
  std::optional<CapturedFrame> next();

 private:
  std::string path_;
  std::unique_ptr<pcap, ClosePcap> handle_;
  LinkLayer link_ = LinkLayer::kEthernet;
  std::size_t frames_read_ = 0;
};

// Writes Ethernet frames as pcap with nanosecond stamps.
class CaptureWriter {
 public:
  // Errors give `name`, if the user knows the file by another than `path`.
  explicit CaptureWriter(const std::string& path, const std::string& name = {});

  void write(Time time, ByteView frame);
  // Throws if anything could not be written.
  void finish();

 private:
  std::string name_;
  std::unique_ptr<pcap, ClosePcap> handle_;
  std::unique_ptr<pcap_dumper, ClosePcap> dumper_;
  int first_error_ = 0;
};

}  // namespace weft::wire
