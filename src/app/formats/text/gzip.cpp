#include "app/formats/text/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <new>
#include <string>

namespace weft::formats {

bool gunzip(std::string_view packed, const std::function<void(std::string_view)>& take) {
  constexpr int kOnlyGzip = 16 + MAX_WBITS;
  constexpr std::size_t kPiece = 1 << 16;
  z_stream stream{};
  if (inflateInit2(&stream, kOnlyGzip) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, inflateEnd);
  std::string piece(kPiece, '\0');
  while (true) {
    const std::size_t offered = std::min(packed.size(), kPiece);
    stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
    stream.avail_in = static_cast<uInt>(offered);
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = kPiece;
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) return false;
    packed.remove_prefix(offered - stream.avail_in);
    take(std::string_view(piece).substr(0, kPiece - stream.avail_out));
    if (status == Z_OK) continue;
    if (!is_gzip(packed)) return packed.find_first_not_of('\0') == std::string_view::npos;
    inflateReset(&stream);
  }
}

}  // namespace weft::formats
