// A file that appears whole or not at all, and the checks before one is written. Failures are InputErrors.
#pragma once

#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <optional>
#include <set>
#include <string>

#include "core/descriptor.h"

namespace weft::report {

// A file that takes its place only when it is committed. Until then it has no name, so that even a killed
// process leaves nothing behind. On a file system that cannot do that, it has a temporary name.
class Draft {
 public:
  explicit Draft(const std::filesystem::path& path);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  std::ostream& stream() { return stream_; }
  // For a library that opens the file itself.
  std::filesystem::path written_path() const;

  void close();
  // Gives the file its temporary name. That frees its descriptor, and is the last step that needs room on the
  // disk.
  void set_aside();
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  Descriptor nameless_;
  std::ofstream stream_;
};

// Makes the file's folders, and throws unless it could be written.
void make_room_for(const std::filesystem::path& path);

void write_whole(const std::filesystem::path& path, std::string_view content);

void refuse_if_input(const std::filesystem::path& path, const std::set<std::string>& inputs);

}  // namespace weft::report
