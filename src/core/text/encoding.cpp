#include "core/text/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string_view>
#include <system_error>

#include "core/error.h"

namespace weft {
namespace {

// "\r\r\n" is one line end: it is what a second conversion to CRLF leaves.
void unify_line_ends(std::string& text) {
  std::size_t kept = std::min(text.find('\r'), text.size());
  for (std::size_t i = kept; i < text.size(); ++i) {
    const std::string_view rest = std::string_view(text).substr(i);
    if (text[i] != '\r') {
      text[kept++] = text[i];
    } else if (!rest.starts_with("\r\n") && !rest.starts_with("\r\r\n")) {
      text[kept++] = '\n';
    }
  }
  text.resize(kept);
}

}  // namespace

std::string decode_text(const std::string& path, std::string bytes) {
  const bool is_utf16 = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  iconv_t converter = iconv_open("UTF-8", is_utf16 ? "UTF-16" : "UTF-8");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw std::system_error(errno, std::generic_category(), "cannot load the converter of text");
  }
  const std::unique_ptr<void, int (*)(iconv_t)> closer(converter, iconv_close);
  // Two bytes of UTF-16 become at most three.
  std::string text(is_utf16 ? bytes.size() / 2 * 3 : bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &in, &unread, &out, &room);
  text.resize(text.size() - room);
  unify_line_ends(text);

  if (text.find('\0') != std::string::npos) {
    throw InputError({path},
                     "this is not a text file, or is UTF-16 without a byte-order mark: save it as UTF-8");
  }
  if (unread != 0) {
    throw InputError({path, static_cast<std::size_t>(std::ranges::count(text, '\n')) + 1},
                     is_utf16 ? "the file starts as UTF-16 but is cut short or damaged"
                              : "this line is not UTF-8: save the file as UTF-8");
  }
  std::string_view kept = text;
  for (const std::string_view mark = "\ufeff"; kept.starts_with(mark);) kept.remove_prefix(mark.size());
  text.erase(0, text.size() - kept.size());
  if (text.ends_with('\x1a')) text.pop_back();  // the end-of-file mark that Windows' `copy` appends
  return text;
}

}  // namespace weft
