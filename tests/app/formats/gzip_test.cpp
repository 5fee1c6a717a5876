#include "app/formats/text/gzip.h"

#include <gtest/gtest.h>

#include <optional>

#include "core/random.h"
#include "support/gzip.h"

namespace weft::test {
namespace {

std::optional<std::string> unpacked(std::string_view packed) {
  std::string content;
  if (!formats::gunzip(packed, [&](std::string_view piece) { content += piece; })) return std::nullopt;
  return content;
}

TEST(Gzip, ContentOfAnySizeComesBackAndNoCutGoesUnnoticed) {
  Random random(1);
  // The last three end at, before and after the edge of a buffer.
  for (const std::size_t size : {0U, 100U, 131'071U, 131'072U, 131'073U}) {
    for (const std::uint32_t letters : {1U, 256U}) {
      std::string content(size, ' ');
      for (char& byte : content) byte = static_cast<char>(random.below(letters));
      const std::string packed = gzipped(content);
      EXPECT_TRUE(unpacked(packed) == content) << size;
      for (std::size_t cut = 1; cut <= 18; ++cut) {
        EXPECT_FALSE(unpacked(packed.substr(0, packed.size() - cut))) << size << " less " << cut;
      }
    }
  }
}

TEST(Gzip, JoinedFilesAndPaddingAreReadButOtherTailsAndWrongSumsAreNot) {
  const std::string first = gzipped("one ");
  const std::string second = gzipped("two");
  EXPECT_EQ(unpacked(first + second + std::string(512, '\0')), "one two");
  for (std::size_t length = 1; length < second.size(); ++length) {
    EXPECT_FALSE(unpacked(first + second.substr(0, length))) << length;
  }
  EXPECT_FALSE(unpacked(first + "two"));
  std::string wrong_sum = first;
  ++wrong_sum[first.size() - 8];
  EXPECT_FALSE(unpacked(wrong_sum));
}

}  // namespace
}  // namespace weft::test
