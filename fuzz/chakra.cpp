// The input is a group file, or a tar archive, or the files of the ranks with a mark between them.
#include "app/formats/traces/chakra.h"

#include "app/formats/text/line_reader.h"
#include "app/formats/text/tar.h"
#include "app/formats/traces/chakra_json.h"
#include "fuzz/targets.h"
#include "fuzz/text_formats.h"

namespace weft::fuzz {

bool try_chakra(std::string_view bytes) {
  constexpr std::string_view kMark = "\n--\n";
  const bool is_json = formats::looks_like_chakra_json(bytes);
  if (!is_json && formats::after_comments(bytes).starts_with('{'))
    return try_format(formats::kChakraGroups, bytes);
  std::vector<formats::RankFile> files;
  if (formats::looks_like_tar(bytes)) {
    files = formats::find_rank_files("input", bytes);
  } else {
    for (std::size_t end = 0; end != std::string_view::npos;) {
      end = bytes.find(kMark);
      files.push_back({"input", [part = bytes.substr(0, end)] { return std::string(part); }});
      if (end != std::string_view::npos) bytes.remove_prefix(end + kMark.size());
    }
  }
  formats::Warnings warnings;
  use(formats::trace_of_recording(
      "input",
      formats::read_chakra(std::move(files),
                           is_json ? formats::ChakraEncoding::kJson : formats::ChakraEncoding::kProtobuf,
                           warnings),
      warnings));
  return true;
}

}  // namespace weft::fuzz
