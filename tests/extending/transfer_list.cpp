// An example of a file format: a line such as "transfer 0 9 2MB" for each flow.
#include "app/formats/format.h"
#include "app/formats/text/line_reader.h"
#include "app/formats/traffic/flow_checker.h"
#include "core/text/quantity_text.h"
#include "network/topology/settings.h"

namespace weft::formats {
namespace {

bool looks_like_transfer_list(const TextFile& file) {
  LineReader lines(file);
  return lines.next_line() && lines.take_if("transfer");
}

workload::Flow take_transfer(LineReader& lines) {
  const auto take_gpu = [&](std::string_view name) {
    return GpuId{static_cast<std::uint32_t>(lines.take_whole(name, 0, topology::kMaxGpus - 1))};
  };
  if (!lines.take_if("transfer")) lines.fail("expected transfer SOURCE DESTINATION SIZE");
  workload::Flow flow{
      .source = take_gpu("source"), .destination = take_gpu("destination"), .line = lines.line()};
  flow.size = lines.located([&] { return parse_bytes(lines.rest()); });
  if (flow.size > kMaxTransfer) lines.fail("a transfer may have at most " + to_text(kMaxTransfer));
  return flow;
}

Input::Content read_transfer_list(const TextFile& file, Warnings& /*warnings*/) {
  workload::FlowSet set{.file = file.path};
  FlowChecker checker("GPU");
  for (LineReader lines(file); lines.next_line();) {
    set.flows.push_back(take_transfer(lines));
    if (const auto objection = checker.objection_to(set.flows.back())) lines.fail(*objection);
  }
  return Traffic{.flows = std::make_shared<const workload::FlowSet>(std::move(set))};
}

}  // namespace

extern const Format kTransferList{"a list of transfers", looks_like_transfer_list, read_transfer_list};

}  // namespace weft::formats
