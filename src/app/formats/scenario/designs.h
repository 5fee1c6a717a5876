// Designs: named presets of settings, built in or given by a scenario's [designs.NAME].
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/text/value.h"

namespace weft::formats {

// A file of designs/, compiled in. Its first line is a comment that describes it.
struct BuiltInDesign {
  std::string_view name;
  std::string_view toml;

  std::string_view description() const;
};

std::span<const BuiltInDesign> built_in_designs();

// Throws an InputError if there is none of that name.
const BuiltInDesign& built_in_design(std::string_view name);

// The tables of settings that make up a design, each list with its bases first.
struct DesignLayers {
  std::vector<Value> built_in;
  std::vector<Value> own;
};

// `own_designs` is the scenario's `designs` table, or null.
DesignLayers design_layers(const Value& name, const Value& own_designs);

}  // namespace weft::formats
