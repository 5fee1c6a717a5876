// The fuzz targets on their seeds, and on a fixed sequence of mutations of them.
#include "fuzz/targets.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "core/random.h"
#include "core/text/number_text.h"
#include "core/text/text.h"
#include "support/paths.h"
#include "support/scratch_folder.h"

namespace weft::fuzz {
namespace {

const std::filesystem::path kFuzzFolder = test::source_path("fuzz");

std::set<std::string> names_in(const std::filesystem::path& folder) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) names.insert(entry.path().filename());
  return names;
}

class Mutator {
 public:
  Mutator() {
    const std::string dictionary = test::read_file(kFuzzFolder / "extremes.dict");
    for (const std::string_view line : split(dictionary, '\n')) {
      if (line.starts_with('"')) extremes_.emplace_back(line.substr(1, line.size() - 2));
    }
  }

  std::string mutated(std::string bytes) {
    for (std::uint32_t left = 1 + random_.below(3); left > 0 && !bytes.empty(); --left) mutate(bytes);
    return bytes;
  }

 private:
  std::size_t below(std::size_t bound) { return random_.below(static_cast<std::uint32_t>(bound)); }

  void mutate(std::string& bytes) {
    const std::size_t at = below(bytes.size());
    const std::size_t length = 1 + below(24);
    switch (random_.below(6)) {
      case 0:
        bytes[at] = static_cast<char>(bytes[at] ^ (1 << below(8)));
        return;
      case 1:
        bytes.erase(at, length);
        return;
      case 2:
        bytes.insert(at, bytes.substr(below(bytes.size()), length));
        return;
      case 3:
        bytes.resize(at);
        return;
      default:
        const std::size_t number = std::min(bytes.find_first_of(kDigits, at), bytes.size());
        bytes.replace(number, bytes.find_first_not_of(kDigits, number) - number,
                      extremes_[below(extremes_.size())]);
    }
  }

  Random random_{1};
  std::vector<std::string> extremes_;
};

class FuzzTarget : public testing::TestWithParam<std::string_view> {
 protected:
  const Target& target = *std::ranges::find(targets(), GetParam(), &Target::name);
};

TEST_P(FuzzTarget, AcceptsItsSeedsAndMeetsTheirMutationsWithNothingWorseThanAnInputError) {
  constexpr int kMutations = 200;
  const std::filesystem::path folder = kFuzzFolder / "seeds" / target.name;
  Mutator mutator;
  std::set<bool> outcomes;
  for (const std::string& name : names_in(folder)) {
    const std::string seed = test::read_file(folder / name);
    EXPECT_TRUE(target.body(seed)) << name;
    for (int round = 0; round < kMutations; ++round) {
      const std::string bytes = mutator.mutated(seed);
      ASSERT_NO_THROW(outcomes.insert(target.accepts(bytes))) << testing::PrintToString(bytes);
    }
  }
  EXPECT_EQ(outcomes.size(), 2U) << "some mutations must be accepted, and some refused";
}

std::set<std::string_view> target_names() {
  std::set<std::string_view> names;
  for (const Target& target : targets()) names.insert(target.name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(Each, FuzzTarget, testing::ValuesIn(target_names()),
                         [](const auto& each) { return std::string(each.param); });

}  // namespace
}  // namespace weft::fuzz
