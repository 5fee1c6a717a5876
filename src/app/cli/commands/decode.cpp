// weft decode
#include <fmt/core.h>

#include <exception>
#include <iostream>

#include "app/cli/commands/commands.h"
#include "app/report/output/draft.h"
#include "network/wire/capture_file.h"
#include "network/wire/describe.h"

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
    tally_.add(decoded);
    const std::string time = fmt::format("{}.{:09}", frame.seconds, frame.nanoseconds);
    if (text_ != nullptr) *text_ << fmt::format("{} {} {}\n", tally_.frames, time, wire::summarise(decoded));
    if (json_ == nullptr) return;
    std::string object = tally_.frames == 1 ? "\n{" : ",\n{";
    for (const wire::Field& field : wire::list_fields(decoded)) {
      object += fmt::format("\"{}\": {}, ", field.name, std::visit(JsonValue(), field.value));
    }
    *json_ << object
           << fmt::format(R"("frame": {}, "time_s": {}, "frame_bytes": {}}})", tally_.frames, time,
                          frame.wire_size);
  }

  void finish() {
    if (json_ != nullptr) *json_ << "\n]\n";
    std::cout.flush();
    fmt::print(stderr, "{}.\n", tally_.text());
  }

 private:
  std::ostream* text_;
  std::ostream* json_;
  wire::FrameTally tally_;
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
    report::refuse_if_input(*command.json, {*command.capture});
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
