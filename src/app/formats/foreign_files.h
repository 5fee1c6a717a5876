// Files of other tools that Weft knows but does not read. Each is named, with what to give in its place.
#pragma once

#include "app/formats/text/text_file.h"

namespace weft::formats {

// Each throws an InputError, or does nothing.
void refuse_if_foreign(const TextFile& file);
void refuse_if_json_or_xml(const TextFile& file);

}  // namespace weft::formats
