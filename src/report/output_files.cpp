#include "report/output_files.h"

#include <deque>

#include "report/csv.h"
#include "report/draft.h"
#include "report/json.h"

namespace weft::report {

namespace fs = std::filesystem;

OutputFile json_file(const fs::path& path) {
  return {path, [](std::ostream& out, const RunRecord& run) { out << to_json(result_tree(run)); }};
}

OutputFile watch_file(const fs::path& folder) { return {folder / "watch.csv", write_watch_csv}; }

std::vector<OutputFile> files_in(const fs::path& folder) {
  return {json_file(folder / "result.json"),
          {folder / "flows.csv", write_flows_csv},
          {folder / "links.csv", write_links_csv},
          {folder / "timeline.csv", write_timeline_csv}};
}

void check_writable(const std::vector<OutputFile>& files) {
  for (const OutputFile& file : files) make_room_for(file.path);
}

void write_files(const std::vector<OutputFile>& files, const RunRecord& run) {
  std::deque<Draft> drafts;
  for (const OutputFile& file : files) {
    Draft& draft = drafts.emplace_back(file.path);
    file.write(draft.stream(), run);
    draft.close();
  }
  for (Draft& draft : drafts) draft.commit();
}

}  // namespace weft::report
