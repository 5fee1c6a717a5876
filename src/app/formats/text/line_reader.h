// Walks a file of statements, one on a line, whose fields are separated by blanks.
// Blank lines, and everything from a "#" on, are skipped.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "app/formats/text/text_file.h"

namespace weft::formats {

// Takes a line, and its end, off the front of `text`.
std::string_view take_line(std::string_view& text);

// `text` without the blanks and the comments, in the manner of "#", "//" or "/* */", that it starts with.
std::string_view after_comments(std::string_view text);

class LineReader {
 public:
  explicit LineReader(const TextFile& file) : file_(file), unread_(file.text) {}

  // Moves to the next statement; false at the end of the file.
  bool next_line();

  // What is left of the statement.
  std::string_view rest() const { return rest_; }
  // The next field, or "" if there is none.
  std::string_view peek() const;
  std::string_view take();
  // The number of fields in rest().
  std::size_t count_fields() const;
  // Takes the next field if it is `keyword`, in any letter case.
  bool take_if(std::string_view keyword);

  // The next field as the value of `name`.
  std::uint64_t take_whole(std::string_view name, std::uint64_t min, std::uint64_t max);
  std::uint64_t whole(std::string_view field, std::string_view name, std::uint64_t min,
                      std::uint64_t max) const;

  std::uint32_t line() const { return line_; }
  Location where() const { return {file_.path, line_}; }
  [[noreturn]] void fail(const std::string& cause) const { throw InputError(where(), cause); }
  // Returns what `parse` returns. If that throws an InputError, the error gains this line's location and
  // `prefix`.
  auto located(const auto& parse, const std::string& prefix = {}) const {
    try {
      return parse();
    } catch (const InputError& error) {
      fail(prefix + error.what());
    }
  }

  // Drops `count` characters of rest(), and the blanks after them.
  void skip(std::size_t count);

 private:
  const TextFile& file_;
  std::string_view unread_;
  std::string_view rest_;
  std::uint32_t line_ = 0;
};

// For recognising a format, so that one stray line does not decide: whether at least half of the file's first
// statements pass the test, which gets each as a LineReader.
bool mostly(const TextFile& file, const auto& passes) {
  constexpr int kStatements = 50;
  int balance = 0;
  int count = 0;
  for (LineReader lines(file); count < kStatements && lines.next_line(); ++count)
    balance += passes(lines) ? 1 : -1;
  return count > 0 && balance >= 0;
}

}  // namespace weft::formats
