// weft decode
#include <fmt/core.h>

#include <exception>
#include <iostream>

#include "cli/commands.h"
#include "core/text.h"
#include "report/draft.h"
#include "wire/capture_file.h"
#include "wire/describe.h"

namespace weft::cli {
namespace {

// The strings are addresses and fixed phrases, so none needs escaping.
struct JsonValue {
  std::string operator()(std::monostate /*none*/) const { return "null"; }
  std::string operator()(const std::string& text) const { return '"' + text + '"'; }
  std::string operator()(auto value) const { return fmt::format("{}", value); }
};

// Prints frame by frame, since a capture may be larger than memory. Either stream may be null.
class Listing {
 public:
  Listing(std::ostream* text, std::ostream* json) : text_(text), json_(json) {
    if (json_ != nullptr) *json_ << '[';
  }

  void add(const wire::CapturedFrame& frame, const wire::Decoded& decoded) {
    ++frames_;
    if (decoded.verdict == wire::Verdict::kMrc) ++mrc_;
    if (wire::is_damage(decoded.verdict) || !decoded.icrc_ok.value_or(true)) ++damaged_;
    const std::string time = fmt::format("{}.{:09}", frame.seconds, frame.nanoseconds);
    if (text_ != nullptr) *text_ << fmt::format("{} {} {}\n", frames_, time, wire::summarise(decoded));
    if (json_ == nullptr) return;
    std::string object = frames_ == 1 ? "\n{" : ",\n{";
    for (const wire::Field& field : wire::list_fields(decoded)) {
      object += fmt::format("\"{}\": {}, ", field.name, std::visit(JsonValue(), field.value));
    }
    *json_ << object
           << fmt::format(R"("frame": {}, "time_s": {}, "frame_bytes": {}}})", frames_, time,
                          frame.wire_size);
  }

  void finish() {
    if (json_ != nullptr) *json_ << "\n]\n";
    std::cout.flush();
    fmt::print(stderr, "{}: {} MRC, {} damaged.\n", counted(frames_, "frame"), grouped(mrc_),
               grouped(damaged_));
  }

 private:
  std::ostream* text_;
  std::ostream* json_;
  std::uint64_t frames_ = 0;
  std::uint64_t mrc_ = 0;
  std::uint64_t damaged_ = 0;
};

}  // namespace

ExitStatus execute(const DecodeCommand& command) {
  wire::DecodeOptions options{.dscps = command.dscps};
  if (command.port) options.ports.fill(*command.port);
  wire::CaptureReader reader(*command.capture);

  const bool prints_json = command.json == "-";
  std::optional<report::Draft> json_file;
  std::ostream* json = prints_json ? &std::cout : nullptr;
  if (command.json && !prints_json) {
    report::refuse_if_input(*command.json, {command.capture});
    report::make_room_for(*command.json);
    json = &json_file.emplace(*command.json).stream();
  }

  // The frames ahead of a fault in the file are still a result.
  Listing listing(prints_json ? nullptr : &std::cout, json);
  std::exception_ptr fault;
  try {
    while (const std::optional<wire::CapturedFrame> frame = reader.next()) {
      listing.add(*frame, wire::decode_frame(frame->bytes, options, reader.link(), frame->wire_size));
    }
  } catch (const InputError&) {
    fault = std::current_exception();
  }
  listing.finish();
  if (json_file) {
    json_file->close();
    json_file->commit();
  }
  if (fault) std::rethrow_exception(fault);
  return ExitStatus::kDone;
}

}  // namespace weft::cli
