// Compares two results, and names the fields in which they differ.
#pragma once

#include <gtest/gtest.h>

#include "sim/result/result.h"

namespace weft::test {

// A failure has a line for each of the first few differences, such as "result.flows[3].end: 7 us, not 5 us".
testing::AssertionResult same_result(const sim::Result& expected, const sim::Result& actual);

}  // namespace weft::test
