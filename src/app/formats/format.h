// The text formats that Weft reads. Each is one source file, which defines its Format.
#pragma once

#include <array>
#include <string_view>

#include "app/formats/input_file.h"
#include "app/formats/text/text_file.h"

namespace weft::formats {

struct Format {
  std::string_view name;  // "an htsim topology"
  // Judges by content, from as little of it as will do, and does not throw.
  bool (*recognises)(const TextFile&);
  // Is given only what it recognises. Throws only InputError.
  Input::Content (*read)(const TextFile&, Warnings&);
};

extern const Format kChakraGroups;
extern const Format kChakraJson;
extern const Format kGoal;
extern const Format kIbNetDiscover;
extern const Format kNcclJson;
extern const Format kSlurmTopology;
extern const Format kHtsimTopology;
extern const Format kHtsimTraffic;
extern const Format kHuggingFace;
extern const Format kNcclLog;
extern const Format kNs3Flows;
extern const Format kNs3Topology;
extern const Format kScenario;
extern const Format kSimai;
extern const Format kSizeCdf;

// The first format that recognises a file reads it, so those with the plainest marks come first.
inline constexpr std::array kFormats{&kGoal,        &kSimai,         &kChakraJson,    &kNcclJson,
                                     &kHuggingFace, &kSlurmTopology, &kIbNetDiscover, &kNcclLog,
                                     &kNs3Topology, &kNs3Flows,      &kHtsimTopology, &kHtsimTraffic};
// These accept a wide range of files, so they are tried only on one that is of no other tool.
inline constexpr std::array kLooseFormats{&kChakraGroups, &kSizeCdf, &kScenario};

}  // namespace weft::formats
