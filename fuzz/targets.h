// What is fuzzed. libFuzzer and the tests in tests/fuzz drive the same functions.
//
// Each takes any bytes, and returns whether the product accepted them. It may throw an InputError; any other
// exception is a finding, and so is a broken property, which is reported through ensure().
#pragma once

#include <span>
#include <string_view>

namespace weft::fuzz {

struct Target {
  std::string_view name;  // also that of its folder in fuzz/seeds
  bool (*body)(std::string_view bytes);

  // False if the bytes were refused.
  bool accepts(std::string_view bytes) const;
};

std::span<const Target> targets();

bool try_quantities(std::string_view bytes);
bool try_chakra(std::string_view bytes);
bool try_packet_decoder(std::string_view bytes);
bool try_mrc_receiver(std::string_view bytes);
bool try_messages(std::string_view bytes);

}  // namespace weft::fuzz
