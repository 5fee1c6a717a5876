#include "report/output_files.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <deque>
#include <fstream>

#include "report/csv.h"
#include "report/json.h"

namespace weft::report {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const fs::path& path, std::string_view cause) {
  throw InputError(fmt::format("cannot write {}: {}", path.string(), cause));
}

// A device, a pipe or an open file's name such as /dev/stdout cannot be replaced, only written to.
bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(fs::status(path, ignored)) || path == "/dev/stdout" || path == "/dev/stderr" ||
         path.parent_path() == "/dev/fd";
}

// A file under a temporary name, which is removed unless it is committed.
class Draft {
 public:
  // `number` tells apart the drafts of one process.
  Draft(const fs::path& path, std::size_t number) : path_(path) {
    if (!is_stream(path)) {
      std::error_code error;
      target_ = fs::weakly_canonical(path, error);  // so that a symbolic link stays one
      if (error) refuse(path, error.message());
      temporary_ = target_.parent_path() / fmt::format(".weft-{}-{}.part", getpid(), number);
    }
    stream_.open(temporary_.empty() ? path : temporary_,
                 temporary_.empty() ? std::ios::app : std::ios::trunc);
    if (!stream_) refuse(path, std::strerror(errno));
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    std::error_code ignored;
    if (!temporary_.empty()) fs::remove(temporary_, ignored);
  }

  std::ostream& stream() { return stream_; }

  void close() {
    stream_.close();
    if (!stream_) refuse(path_, std::strerror(errno));
  }

  void commit() {
    std::error_code error;
    if (!temporary_.empty()) fs::rename(temporary_, target_, error);
    if (error) refuse(path_, error.message());
  }

 private:
  fs::path path_;
  fs::path target_;
  fs::path temporary_;
  std::ofstream stream_;
};

}  // namespace

OutputFile json_file(const fs::path& path) {
  return {path, [](std::ostream& out, const RunRecord& run) { out << to_json(result_tree(run)); }};
}

std::vector<OutputFile> files_in(const fs::path& folder) {
  return {json_file(folder / "result.json"),
          {folder / "flows.csv", write_flows_csv},
          {folder / "links.csv", write_links_csv},
          {folder / "timeline.csv", write_timeline_csv}};
}

void check_writable(const std::vector<OutputFile>& files) {
  for (const OutputFile& file : files) {
    std::error_code error;
    if (!file.path.has_filename() || fs::is_directory(file.path, error)) refuse(file.path, "it is a folder");
    if (is_stream(file.path)) continue;
    error.clear();
    if (file.path.has_parent_path()) fs::create_directories(file.path.parent_path(), error);
    if (error) refuse(file.path, error.message());
    // One byte shows a full disk too.
    Draft trial(file.path, 0);
    trial.stream() << '\n';
    trial.close();
  }
}

void write_files(const std::vector<OutputFile>& files, const RunRecord& run) {
  std::deque<Draft> drafts;
  for (const OutputFile& file : files) {
    Draft& draft = drafts.emplace_back(file.path, drafts.size());
    file.write(draft.stream(), run);
    draft.close();
  }
  for (Draft& draft : drafts) draft.commit();
}

}  // namespace weft::report
