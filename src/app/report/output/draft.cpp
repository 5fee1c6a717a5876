#include "app/report/output/draft.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>

#include "core/error.h"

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

// Renaming would replace even a file that its owner has protected.
void refuse_if_protected(const fs::path& path) {
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) refuse(path, std::strerror(errno));
}

Descriptor open_nameless_in(const fs::path& folder) {
  if (access("/proc/self/fd", X_OK) != 0) return {};
  return Descriptor(open(folder.empty() ? "." : folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666));
}

// Tells apart the drafts of one process.
unsigned next_draft_number() {
  static std::atomic<unsigned> drafts = 0;
  return drafts++;
}

}  // namespace

Draft::Draft(const fs::path& path) : path_(path) {
  refuse_if_protected(path);
  if (!is_stream(path)) {
    std::error_code error;
    target_ = fs::weakly_canonical(path, error);  // so that a symbolic link stays one
    if (error) refuse(path, error.message());
    temporary_ = target_.parent_path() / fmt::format(".weft-{}-{}.part", getpid(), next_draft_number());
    nameless_ = open_nameless_in(target_.parent_path());
  }
  stream_.open(written_path(), temporary_.empty() ? std::ios::app : std::ios::trunc);
  if (!stream_) refuse(path, std::strerror(errno));
}

Draft::~Draft() {
  std::error_code ignored;
  if (!temporary_.empty()) fs::remove(temporary_, ignored);
}

fs::path Draft::written_path() const {
  if (nameless_.get() >= 0) return fmt::format("/proc/self/fd/{}", nameless_.get());
  return temporary_.empty() ? path_ : temporary_;
}

void Draft::close() {
  stream_.close();
  if (!stream_) refuse(path_, std::strerror(errno));
}

void Draft::set_aside() {
  if (nameless_.get() < 0) return;
  unlink(temporary_.c_str());  // left by an earlier process of the same number
  if (linkat(AT_FDCWD, written_path().c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    refuse(path_, std::strerror(errno));
  }
  nameless_ = Descriptor();
}

void Draft::commit() {
  if (temporary_.empty()) return;
  set_aside();
  std::error_code error;
  // A private result stays private.
  if (const fs::file_status earlier = fs::status(target_, error); fs::exists(earlier)) {
    fs::permissions(temporary_, earlier.permissions(), error);
  }
  fs::rename(temporary_, target_, error);
  if (error) refuse(path_, error.message());
}

void make_room_for(const fs::path& path) {
  std::error_code error;
  if (!path.has_filename() || fs::is_directory(path, error)) refuse(path, "it is a folder");
  refuse_if_protected(path);
  if (is_stream(path)) return;
  error.clear();
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  if (error) refuse(path, error.message());
  // One byte shows a full disk too.
  Draft trial(path);
  trial.stream() << '\n';
  trial.close();
}

void write_whole(const fs::path& path, std::string_view content) {
  Draft draft(path);
  draft.stream() << content;
  draft.close();
  draft.commit();
}

void refuse_if_input(const fs::path& path, const std::set<std::string>& inputs) {
  for (const std::string& input : inputs) {
    std::error_code ignored;
    if (fs::equivalent(input, path, ignored)) refuse(path, "it is an input of this run");
  }
}

}  // namespace weft::report
