#include "core/text/quantity_text.h"

#include <gtest/gtest.h>

#include <random>

#include "core/error.h"

namespace weft {
namespace {

template <class Parse>
testing::AssertionResult refuses(Parse parse, std::string_view text, std::string_view cause) {
  try {
    parse(text);
  } catch (const InputError& error) {
    if (std::string_view(error.what()).find(cause) != std::string_view::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << error.what();
  }
  return testing::AssertionFailure() << "accepted " << text;
}

TEST(QuantityText, TimesAreExactInEverySpelling) {
  for (const char* text :
       {"1.5us", "1.5 \u00b5s", "1.5\u03bcs", " 1500 NS ", "0.0015ms", "1.5e-6s", "1.5\u00a0usec"}) {
    EXPECT_EQ(parse_time(text), Time::ns(1500)) << text;
  }
  EXPECT_EQ(parse_time("86400.000000000001s"), Time::seconds(86400) + Time::ps(1));
  EXPECT_EQ(parse_time("1.6ps"), Time::ps(2));
}

TEST(QuantityText, SizesAreDecimalOrBinary) {
  EXPECT_EQ(parse_bytes("2MB"), Bytes(2'000'000));
  EXPECT_EQ(parse_bytes("2 MiB"), Bytes::mib(2));
  EXPECT_EQ(parse_bytes("1.5KIB"), Bytes(1536));
  EXPECT_EQ(parse_bytes("3GB"), Bytes(3'000'000'000));
  EXPECT_EQ(parse_bytes("4096"), Bytes(4096));
  EXPECT_EQ(parse_bytes("2e+06"), Bytes(2'000'000));
  EXPECT_EQ(parse_bytes("0 bytes"), Bytes());
}

TEST(QuantityText, OneRateHasManySpellings) {
  for (const char* text : {"400G", "400Gbps", "400 Gb/s", "50GB/s", "50GBps", "400gbit/s", "0.4Tbps"}) {
    EXPECT_EQ(parse_rate(text), Rate::gbps(400)) << text;
  }
}

TEST(QuantityText, APercentageEqualsItsFraction) {
  EXPECT_EQ(parse_fraction("0.01"), 0.01);
  EXPECT_EQ(parse_fraction("1%"), 0.01);
  EXPECT_EQ(parse_fraction("0.7 %"), 0.007);
  EXPECT_EQ(parse_fraction("1e-9"), 1e-9);
  EXPECT_TRUE(refuses(parse_fraction, "5", "more than the whole"));
}

TEST(QuantityText, WhatIsAmbiguousIsRefused) {
  EXPECT_TRUE(refuses(parse_time, "5", "unit is missing"));
  EXPECT_TRUE(refuses(parse_rate, "400", "unit is missing"));
  EXPECT_TRUE(refuses(parse_rate, "400GBPS", "bits"));
  EXPECT_TRUE(refuses(parse_rate, "50GB", "unknown"));
  EXPECT_TRUE(refuses(parse_rate, "5ps", "unknown"));
  EXPECT_TRUE(refuses(parse_bytes, "2Mb", "bits"));
  EXPECT_TRUE(refuses(parse_bytes, "2M", "MiB"));
  EXPECT_TRUE(refuses(parse_bytes, "1,5MB", "comma"));
  EXPECT_TRUE(refuses(parse_bytes, "1.5", "whole"));
}

TEST(QuantityText, WhatDoesNotFitIsRefused) {
  EXPECT_TRUE(refuses(parse_time, "-1us", "negative"));
  EXPECT_TRUE(refuses(parse_time, "1e9s", "too large"));
  EXPECT_TRUE(refuses(parse_time, "0.01ps", "too small"));
  EXPECT_TRUE(refuses(parse_time, "1e999s", "exponent"));
  EXPECT_TRUE(refuses(parse_bytes, "99999999999999999999999999999999999999999", "too large"));
  EXPECT_TRUE(refuses(parse_bytes, "", "number"));
  EXPECT_TRUE(refuses(parse_fraction, "nan", "number"));
}

TEST(QuantityText, PrintsShortText) {
  EXPECT_EQ(to_text(Time::ns(1500)), "1.5us");
  EXPECT_EQ(to_text(Bytes::mib(256)), "256MiB");
  EXPECT_EQ(to_text(Bytes(2'000'000)), "2MB");
  EXPECT_EQ(to_text(Bytes(4097)), "4097B");
  EXPECT_EQ(to_text(Rate::gbps(51'200)), "51.2Tbps");
}

TEST(QuantityText, PrintedTextReadsBack) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 2000; ++i) {
    const auto count = static_cast<std::int64_t>(random() >> (4 + i % 60));
    EXPECT_EQ(parse_time(to_text(Time::ps(count))), Time::ps(count));
    EXPECT_EQ(parse_bytes(to_text(Bytes(count))), Bytes(count));
    EXPECT_EQ(parse_rate(to_text(Rate::bps(count))), Rate::bps(count));
  }
}

}  // namespace
}  // namespace weft
