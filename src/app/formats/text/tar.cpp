#include "app/formats/text/tar.h"

#include <archive.h>
#include <archive_entry.h>

#include <memory>
#include <new>

#include "core/error.h"

namespace weft::formats {
namespace {

constexpr std::ptrdiff_t kTarBlock = 512;

}  // namespace

bool looks_like_tar(std::string_view bytes) {
  return std::ssize(bytes) >= kTarBlock && bytes.substr(257, 5) == "ustar" && bytes[kTarBlock - 1] == '\0';
}

std::vector<TarMember> read_tar(const std::string& path, std::string_view bytes) {
  const auto require = [&](bool is_sound) {
    if (!is_sound) throw InputError({path}, "the tar archive is cut short or damaged");
  };
  const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
  if (!reader) throw std::bad_alloc();
  archive_read_support_format_tar(reader.get());
  require(archive_read_open_memory(reader.get(), bytes.data(), bytes.size()) == ARCHIVE_OK);
  std::vector<TarMember> members;
  std::int64_t room = std::ssize(bytes);
  archive_entry* entry = nullptr;
  for (int status = 0; (status = archive_read_next_header(reader.get(), &entry)) != ARCHIVE_EOF;) {
    // A name that the C locale cannot spell draws a warning, and is given as it was stored.
    require((status == ARCHIVE_OK || status == ARCHIVE_WARN) && archive_entry_pathname(entry) != nullptr);
    if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry) != nullptr) continue;
    // A header may claim any size, and a sparse file would really unpack to it.
    const std::int64_t size = archive_entry_size(entry);
    require(size >= 0 && size <= room);
    room -= size;
    std::string content(static_cast<std::size_t>(size), '\0');
    require(archive_read_data(reader.get(), content.data(), content.size()) == size);
    members.push_back({archive_entry_pathname(entry), std::move(content)});
  }
  // libarchive accepts an archive that was cut between two members. A whole one ends in a block of zeros.
  require(archive_read_header_position(reader.get()) + kTarBlock <= std::ssize(bytes));
  return members;
}

}  // namespace weft::formats
