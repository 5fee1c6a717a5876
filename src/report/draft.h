// A file that appears whole or not at all, and the checks before one is written. Failures are InputErrors.
#pragma once

#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <optional>
#include <string>

namespace weft::report {

// A file under a temporary name, which is removed unless it is committed.
class Draft {
 public:
  explicit Draft(const std::filesystem::path& path);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  std::ostream& stream() { return stream_; }
  // For a library that opens the file itself.
  const std::filesystem::path& written_path() const { return temporary_.empty() ? path_ : temporary_; }

  void close();
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  std::ofstream stream_;
};

// Makes the file's folders, and throws unless it could be written.
void make_room_for(const std::filesystem::path& path);

void write_whole(const std::filesystem::path& path, std::string_view content);

void refuse_if_input(const std::filesystem::path& path,
                     std::initializer_list<std::optional<std::string>> inputs);

}  // namespace weft::report
