#include "app/formats/scenario/assignment.h"

#include <fmt/core.h>

#include <optional>

#include "app/formats/text/input_limits.h"
#include "app/formats/text/toml_reader.h"
#include "core/text/number_text.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

// The entry or item `part` of `parent`, which is called `name`. It is added, as a null value, if it is
// missing.
Value& child(Value& parent, std::string_view name, const std::string& part, const Location& where) {
  const std::optional<std::size_t> index = to_number<std::size_t>(part);
  if (parent.kind == Value::Kind::kNull) {
    parent = index ? Value::list() : Value::table();
    parent.where = where;
  }
  if (parent.kind == Value::Kind::kTable) {
    Value* found = parent.find(part);
    return found != nullptr ? *found : parent.set(part, {});
  }
  if (parent.kind != Value::Kind::kList) {
    throw InputError(where, fmt::format("{} is a single value, and has no part {}", name, in_quotes(part)));
  }
  if (!index || *index > parent.items.size()) {
    throw InputError(where, fmt::format("{} is a list of {}, numbered from 0, so it has no {}", name,
                                        parent.items.size(), in_quotes(part)));
  }
  return *index < parent.items.size() ? parent.items[*index] : parent.items.emplace_back();
}

}  // namespace

Assignment read_assignment(std::string_view typed, std::string_view option) {
  const Location where{fmt::format("{} {}", option, printable(typed))};
  const std::size_t equals = typed.find('=');
  if (equals == std::string_view::npos) throw InputError(where, "expected KEY=VALUE, as in fabric.planes=4");
  Assignment assignment{.value = read_typed_value(typed.substr(equals + 1), where)};
  for (const std::string_view part : split(trim(typed.substr(0, equals)), '.')) {
    if (part.empty() || assignment.path.size() == kMaxNesting) {
      throw InputError(where, "expected a key such as fabric.planes or job.0.size before the \"=\"");
    }
    assignment.path.push_back(lower_case(part));
  }
  return assignment;
}

void edit(Value& root, const Assignment& assignment) {
  const Location& where = assignment.value.where;
  Value* parent = nullptr;
  Value* target = &root;
  std::string_view name;
  for (const std::string& part : assignment.path) {
    parent = target;
    target = &child(*parent, name, part, where);
    name = part;
  }
  if (assignment.value.kind != Value::Kind::kNull) {
    *target = assignment.value;
  } else if (parent->kind == Value::Kind::kList) {
    parent->items.erase(parent->items.begin() + (target - parent->items.data()));
  } else if (target->kind == Value::Kind::kNull) {
    throw InputError(where, fmt::format("there is no {} to take away", in_quotes(name)));
  } else {
    parent->take(name);
  }
}

void add_to_layer(Value& layer, const Assignment& assignment) {
  const Location& where = assignment.value.where;
  Value* target = &layer;
  std::string_view name;
  for (const std::string& part : assignment.path) {
    if (to_number<std::size_t>(part))
      throw InputError(where, "only jobs, faults and flows are numbered; set a list as a whole");
    target = &child(*target, name, part, where);
    name = part;
  }
  *target = assignment.value;
}

}  // namespace weft::formats
