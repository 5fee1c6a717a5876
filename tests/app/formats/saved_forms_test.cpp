// Every reader, on its file in every form in which people save it.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cctype>
#include <functional>

#include "app/formats/scenario/prices.h"
#include "app/formats/scenario/scenario_reader.h"
#include "core/text/number_text.h"
#include "core/text/text.h"
#include "support/gzip.h"
#include "support/paths.h"
#include "support/text_checks.h"

namespace weft::formats {
namespace {

using test::contains;

// Everything that was read, as text.
struct Digest {
  std::string operator()(const Value& value) const {
    std::string text = to_text(value);
    for (const Value& item : value.items) text += (*this)(item);
    for (const Entry& entry : value.entries) text += entry.key + (*this)(entry.value);
    return text;
  }
  std::string operator()(const ScenarioTree& tree) const {
    Warnings warnings;
    const LoadedScenario loaded(tree, {}, warnings);
    return (*this)(loaded.settings_in_force(loaded.scenario()));
  }
  std::string operator()(const topology::ClosShape& shape) const {
    std::string text = std::to_string(shape.gpus);
    for (const topology::ClosTier& tier : shape.tiers) {
      text += fmt::format(";{} {} {} {} {} {}", tier.children, tier.width, tier.bundle,
                          tier.link_rate.in_bps(), tier.link_delay.in_ps(), tier.switch_delay.in_ps());
    }
    return text;
  }
  std::string operator()(const topology::LinkList& list) const {
    std::string text;
    for (const auto& link : list.links) {
      text += fmt::format("{} {} {} {} {};", index_of(link.a), index_of(link.b), link.rate.in_bps(),
                          link.delay.in_ps(), link.loss);
    }
    return text;
  }
  std::string operator()(const Site& site) const {
    const topology::LinkList list = link_list_of(site);
    return fmt::format("{} {}", (*this)(list), fmt::join(list.names, " "));
  }
  std::string operator()(const Traffic& traffic) const {
    std::string text = fmt::format("{} {}", traffic.faults.size(), traffic.flows->triggers.size());
    for (const workload::Flow& flow : traffic.flows->flows) {
      text += fmt::format(";{} {} {} {}", index_of(flow.source), index_of(flow.destination),
                          flow.size.count(), flow.start.in_ps());
    }
    return text;
  }
  std::string operator()(const workload::SizeCdf& sizes) const {
    std::string text;
    for (const auto& point : sizes.points) text += fmt::format("{} {};", point.size, point.probability);
    return text;
  }
  std::string operator()(const workload::Model& model) const {
    return fmt::format("{} {}", count_parameters(model), model.sequence);
  }
  std::string operator()(const TraceFile& file) const {
    std::string text;
    for (const auto& fact : summarize(file)) text += fact.text;
    return text;
  }
  std::string operator()(const workload::GroupTable& groups) const {
    std::string text;
    for (const auto& [name, ranks] : groups) {
      for (const workload::Rank rank : ranks) text += fmt::format("{} {};", name, index_of(rank));
    }
    return text;
  }
};

std::string with_each(std::string_view text, const std::function<std::string(char)>& replacement) {
  std::string result;
  for (const char c : text) result += replacement(c);
  return result;
}

std::string with_all(std::string_view text, char old_char, const std::string& new_part) {
  return with_each(text, [&](char c) { return c == old_char ? new_part : std::string{c}; });
}

std::string little_endian(std::string_view ascii) {
  return with_each(ascii, [](char c) { return std::string{c, '\0'}; });
}

// But for b and B, which differ in units.
std::string in_other_case(std::string_view text) {
  return with_each(text, [](char c) {
    return std::string{std::isalpha(c) != 0 && std::tolower(c) != 'b' ? static_cast<char>(c ^ ' ') : c};
  });
}

std::string with_decimal_commas(std::string text) {
  for (std::size_t at = 0; (at = text.find('.', at)) != std::string::npos; ++at) {
    if (starts_with_digit(text.substr(at + 1))) text[at] = ',';
  }
  return text;
}

constexpr std::string_view kPrices = "prices";

class SavedForms : public testing::TestWithParam<std::string_view> {
 protected:
  std::string digest(std::string_view content, std::string_view name = "input") const {
    const std::string path = folder.write(name, content);
    Warnings warnings;
    if (GetParam() != kPrices)
      return lower_case(std::visit(Digest(), read_input(path, {}, warnings).content));
    const study::Quotes quotes = read_prices(path, {}, warnings).common;
    return fmt::format("{} {} {}", quotes.switch_box.size.value_or(Rate()).in_bps(),
                       quotes.switch_box.cost_usd.value_or(0), quotes.fibre_usd.value_or(0));
  }
  std::string error_of(std::string_view content) const {
    return test::refusal([&] { digest(content); });
  }

  test::ScratchFolder folder;
  const std::string clean =
      GetParam() == kPrices ? "[switch]\ncapacity = \"25.6Tbps\"\ncost_usd = 9000.5\n[cable]\ncost_usd = 7\n"
                            : test::read_file(test::source_path("fuzz/seeds/" + std::string(GetParam())));
};

TEST_P(SavedForms, GiveTheCleanFilesResult) {
  const std::string expected = digest(clean);
  const std::string crlf = with_all(clean, '\n', "\r\n");
  for (const auto& [form, content] : std::vector<std::pair<std::string_view, std::string>>{
           {"CRLF", crlf},
           {"CR", with_all(clean, '\n', "\r")},
           {"CRLF, twice over", with_all(clean, '\n', "\r\r\n")},
           {"byte-order mark", "\ufeff" + clean},
           {"UTF-16", "\xff\xfe" + little_endian(crlf)},
           {"UTF-16, big-endian", "\xfe\xff" + with_each(crlf, [](char c) { return std::string{'\0', c}; })},
           {"gzip", test::gzipped(crlf)},
           {"tabs", with_all(clean, ' ', "\t")},
           {"indented and padded", "  " + with_all(with_all(clean, ' ', "  "), '\n', " \t\n  ")},
           {"blank lines", "\n" + with_all(clean, '\n', "\n\n \n")},
           {"comment lines", "# größe = 1\n" + with_all(clean, '\n', "\n# 流量, 2\n")},
           {"no last newline", clean.substr(0, clean.size() - 1)},
           {"other letter case", in_other_case(clean)},
       }) {
    // A program writes these keys, and its own reader minds their case.
    if (form == "other letter case" && GetParam().ends_with(".json") && !GetParam().starts_with("chakra"))
      continue;
    // JSON forbids a tab within a text.
    if (form == "tabs" && GetParam().starts_with("nccl_json")) continue;
    SCOPED_TRACE(form);
    EXPECT_NO_THROW(EXPECT_EQ(digest(content), expected));
  }
  EXPECT_EQ(digest(clean, "données 流量/größe"), expected);
}

TEST_P(SavedForms, AreNeverGuessedAt) {
  EXPECT_TRUE(
      contains(error_of("\n# 5 \xb5s\n" + clean), "input:2: this line is not UTF-8: save the file as UTF-8"));
  EXPECT_TRUE(contains(error_of(little_endian(clean)), "UTF-16 without a byte-order mark"));
  EXPECT_TRUE(
      contains(error_of("\xff\xfe" + little_endian(clean) + "x"), "starts as UTF-16 but is cut short"));
  const std::string commas = with_decimal_commas(clean);
  for (const std::string& content : {commas, with_all(commas, ' ', ";")}) {
    std::string read = digest(clean);
    test::refusal([&] { read = digest(content); });
    EXPECT_EQ(read, digest(clean)) << "it must be read right, or refused:\n" << content;
  }
}

INSTANTIATE_TEST_SUITE_P(Reader, SavedForms,
                         testing::Values("scenario/collective.toml", kPrices,
                                         "htsim_topology/three-tiers.topo", "htsim_traffic/triggers.cm",
                                         "ns3_topology/classic.txt", "ns3_flows/hpcc.txt",
                                         "size_cdf/plain.txt", "hugging_face/dense.json",
                                         "goal/exchange.goal", "chakra/groups.json", "simai/transformer.txt",
                                         "nccl_log/all-reduce.log", "nccl_json/nccl.json",
                                         "ibnetdiscover/rails.txt", "slurm_topology/tree.conf"),
                         [](const auto& each) { return std::string(split(each.param, '/').front()); });

TEST(SavedForm, OfAGroupFileMayHaveCommentsOfAnyKind) {
  const test::ScratchFolder folder;
  Warnings warnings;
  const auto read = [&](std::string_view text) { return read_groups(folder.write("g", text), warnings); };
  EXPECT_EQ(read("// tensor\n/* groups */ {\"a#\": [0, 2] // even\n}").at("a#").size(), 2U);
  EXPECT_TRUE(contains(test::refusal([&] { read("# one\n{\"a\": [0],\n}"); }),
                       "not valid JSON: parse error at line 3"));
  EXPECT_TRUE(
      contains(test::refusal([&] { read(R"({"a": [0], "a": [1]})"); }), "group \"a\" is given twice"));
}

TEST(SavedForm, OfPricesThatIsEmptyDrawsAWarning) {
  const test::ScratchFolder folder;
  Warnings warnings;
  read_prices(folder.write("prices", ""), {}, warnings);
  EXPECT_TRUE(contains(warnings.at(0), "holds no price"));
}

}  // namespace
}  // namespace weft::formats
