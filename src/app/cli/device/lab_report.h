// What a lab saw, for people and as JSON. docs/lab.md describes the keys.
#pragma once

#include <string>

#include "core/text/value.h"
#include "device/lab/outcome.h"
#include "device/lab/plan.h"

namespace weft::cli {

std::string lab_summary(const lab::Plan& plan, const lab::Outcome& outcome);
Value lab_tree(const lab::Plan& plan, const lab::Outcome& outcome);

}  // namespace weft::cli
