// The steps of reading input that the facade's calls share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/facade/facade.h"

namespace weft::facade {

formats::ScenarioTree read_tree(const Source& source, formats::Warnings& warnings);

// Runs `stage`, and gives the caller its warnings even if it throws, since they often explain the error.
void with_warnings(const Caller& caller, const std::function<void(formats::Warnings&)>& stage);

// Throws an InputError unless all ranks have the same arguments, and the same bytes in these files. Otherwise
// each rank would simulate its part of a different network.
void require_agreement(const Caller& caller, std::vector<std::string> files,
                       const std::optional<std::string>& scenario);

}  // namespace weft::facade
