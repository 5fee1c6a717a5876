#include "network/wire/capture_file.h"

#include <fmt/core.h>
#include <pcap/pcap.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <utility>

#include "core/error.h"

namespace weft::wire {
namespace {

constexpr int kSnapLength = 262'144;
constexpr std::int64_t kNanosecondsPerSecond = 1'000'000'000;

[[noreturn]] void fail(const std::string& path, std::string_view action, int error) {
  throw InputError({path}, fmt::format("cannot {}: {}", action, std::generic_category().message(error)));
}

LinkLayer link_layer(int type, const std::string& path) {
  switch (type) {
    case DLT_EN10MB:
      return LinkLayer::kEthernet;
    case DLT_RAW:
    case DLT_IPV4:
    case DLT_IPV6:
      return LinkLayer::kRawIp;
    case DLT_LINUX_SLL:
      return LinkLayer::kLinuxCooked;
    case DLT_LINUX_SLL2:
      return LinkLayer::kLinuxCooked2;
    case DLT_NULL:
    case DLT_LOOP:
      return LinkLayer::kBsdLoopback;
    default:
      throw InputError({path},
                       fmt::format("expected Ethernet, raw IP, Linux cooked or loopback frames, not {}",
                                   pcap_datalink_val_to_description_or_dlt(type)));
  }
}

}  // namespace

void ClosePcap::operator()(pcap* handle) const { pcap_close(handle); }
void ClosePcap::operator()(pcap_dumper* dumper) const { pcap_dump_close(dumper); }

bool looks_like_capture(std::string_view bytes) {
  // Stamps in microseconds and in nanoseconds, in both byte orders.
  constexpr std::array<std::string_view, 4> kPcap{"\xa1\xb2\xc3\xd4", "\xd4\xc3\xb2\xa1", "\xa1\xb2\x3c\x4d",
                                                  "\x4d\x3c\xb2\xa1"};
  if (std::ranges::count(kPcap, bytes.substr(0, 4)) != 0) return true;
  // Text too may start as pcapng does, so the mark of the byte order must follow.
  return bytes.starts_with("\n\r\r\n") && bytes.size() >= 12 &&
         (bytes.substr(8, 4) == "\x1a\x2b\x3c\x4d" || bytes.substr(8, 4) == "\x4d\x3c\x2b\x1a");
}

bool is_capture_file(const std::string& path) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return false;
  std::array<char, 12> start{};
  std::ifstream(path, std::ios::binary).read(start.data(), start.size());
  return looks_like_capture({start.data(), start.size()});
}

CaptureReader::CaptureReader(std::string path) : path_(std::move(path)) {
  std::FILE* const file = path_ == "-" ? stdin : std::fopen(path_.c_str(), "rb");
  if (file == nullptr) fail(path_, "read it", errno);
  std::array<char, PCAP_ERRBUF_SIZE> cause{};
  handle_.reset(pcap_fopen_offline_with_tstamp_precision(file, PCAP_TSTAMP_PRECISION_NANO, cause.data()));
  if (!handle_) {
    if (file != stdin) std::fclose(file);
    throw InputError({path_}, fmt::format("expected a pcap or pcapng capture: {}", cause.data()));
  }
  link_ = link_layer(pcap_datalink(handle_.get()), path_);
}

std::optional<CapturedFrame> CaptureReader::next() {
  pcap_pkthdr* header = nullptr;
  const std::uint8_t* bytes = nullptr;
  const int status = pcap_next_ex(handle_.get(), &header, &bytes);
  if (status == PCAP_ERROR_BREAK) return std::nullopt;
  ++frames_read_;
  if (status != 1) {
    throw InputError({path_},
                     fmt::format("cannot read frame {}: {}", frames_read_, pcap_geterr(handle_.get())));
  }
  // At nanosecond precision, libpcap keeps nanoseconds in the field for microseconds.
  // A damaged stamp can have a fraction that is negative, or a second or more.
  const std::chrono::nanoseconds fraction(header->ts.tv_usec);
  const auto carry = std::chrono::floor<std::chrono::seconds>(fraction);
  return CapturedFrame{
      header->ts.tv_sec + carry.count(), (fraction - carry).count(), {bytes, header->caplen}, header->len};
}

CaptureWriter::CaptureWriter(const std::string& path, const std::string& name)
    : name_(name.empty() ? path : name),
      handle_(pcap_open_dead_with_tstamp_precision(DLT_EN10MB, kSnapLength, PCAP_TSTAMP_PRECISION_NANO)) {
  if (!handle_) throw std::bad_alloc();
  std::FILE* const file = std::fopen(path.c_str(), "wb");
  if (file == nullptr) fail(name_, "write it", errno);
  dumper_.reset(pcap_dump_fopen(handle_.get(), file));
  if (!dumper_) fail(name_, "write it", errno);
}

void CaptureWriter::write(Time time, ByteView frame) {
  const std::int64_t nanoseconds = time / Time::ns(1);
  pcap_pkthdr header{};
  header.ts.tv_sec = nanoseconds / kNanosecondsPerSecond;
  header.ts.tv_usec = nanoseconds % kNanosecondsPerSecond;
  header.caplen = header.len = static_cast<std::uint32_t>(frame.size());
  pcap_dump(reinterpret_cast<std::uint8_t*>(dumper_.get()), &header, frame.data());
  if (first_error_ == 0 && std::ferror(pcap_dump_file(dumper_.get())) != 0) first_error_ = errno;
}

void CaptureWriter::finish() {
  if (pcap_dump_flush(dumper_.get()) != 0 && first_error_ == 0) first_error_ = errno;
  if (first_error_ != 0) fail(name_, "write it", first_error_);
}

}  // namespace weft::wire
