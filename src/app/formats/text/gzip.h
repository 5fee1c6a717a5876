// Unpacks gzip data. zlib's own gzread is not used, since some versions take a cut file for a whole one.
#pragma once

#include <functional>
#include <string_view>

namespace weft::formats {

inline bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

// Passes on the content in pieces, so that `take` can throw when it has had enough. False if the data is cut
// short, is damaged, or is followed by anything but more gzip data or zeros.
[[nodiscard]] bool gunzip(std::string_view packed, const std::function<void(std::string_view)>& take);

}  // namespace weft::formats
