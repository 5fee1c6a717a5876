#include "app/report/output/output_files.h"

#include <deque>

#include "app/report/output/draft.h"
#include "app/report/output/json.h"
#include "app/report/run/csv.h"
#include "app/report/run/result_tree.h"

namespace weft::report {

namespace fs = std::filesystem;

OutputFile json_file(const fs::path& path, const RunRecord& run) {
  return {path, [&run](std::ostream& out) { out << to_json(result_tree(run)); }};
}

OutputFile watch_file(const fs::path& folder, const RunRecord& run) {
  return {folder / "watch.csv", [&run](std::ostream& out) { write_watch_csv(out, run); }};
}

OutputFile throughput_file(const fs::path& folder, const RunRecord& run) {
  return {folder / "throughput.csv", [&run](std::ostream& out) { write_throughput_csv(out, run); }};
}

std::vector<OutputFile> files_in(const fs::path& folder, const RunRecord& run) {
  return {json_file(folder / "result.json", run),
          {folder / "flows.csv", [&run](std::ostream& out) { write_flows_csv(out, run); }},
          {folder / "links.csv", [&run](std::ostream& out) { write_links_csv(out, run); }},
          {folder / "timeline.csv", [&run](std::ostream& out) { write_timeline_csv(out, run); }}};
}

void check_writable(const std::vector<OutputFile>& files) {
  for (const OutputFile& file : files) make_room_for(file.path);
}

void write_files(const std::vector<OutputFile>& files) {
  // Each nameless draft holds a descriptor, and a fabric has thousands of switches.
  constexpr std::size_t kMostNameless = 16;
  std::deque<Draft> drafts;
  for (const OutputFile& file : files) {
    Draft& draft = drafts.emplace_back(file.path);
    file.write(draft.stream());
    draft.close();
    if (drafts.size() > kMostNameless) draft.set_aside();
  }
  for (Draft& draft : drafts) draft.set_aside();
  for (Draft& draft : drafts) draft.commit();
}

}  // namespace weft::report
