#include "app/report/compare/run_store.h"

#include <fmt/core.h>

#include <fstream>
#include <sstream>

#include "app/report/output/draft.h"
#include "app/report/output/json.h"

namespace weft::report {
namespace {

// std::hash may differ between builds, which does no harm: a run is reused only by the build that stored it.
std::string digest_of(std::string_view text) {
  return fmt::format("{:016x}", std::hash<std::string_view>()(text));
}

std::string stamp_of(const std::filesystem::path& file) {
  std::error_code unreadable;
  return fmt::format("{} {}\n", std::filesystem::file_size(file, unreadable),
                     std::filesystem::last_write_time(file, unreadable).time_since_epoch().count());
}

// A checksum of the content and its identity, so that neither an edit nor a renaming goes unnoticed.
std::string checksum_of(const std::string& identity, const ComparedRun& run) {
  return digest_of(identity + to_compact_json(run.result) + run.charts);
}

}  // namespace

std::string run_identity(const Value& settings, const std::string& program,
                         const std::vector<std::string>& input_files) {
  std::string identity = to_compact_json(settings) + stamp_of(program);
  for (const std::string& file : input_files) identity += stamp_of(file);
  return identity;
}

RunStore::RunStore(std::filesystem::path folder) : folder_(std::move(folder)) { make_room_for(path_of("")); }

std::filesystem::path RunStore::path_of(const std::string& identity) const {
  return folder_ / (digest_of(identity) + ".json");
}

std::optional<ComparedRun> RunStore::find(const std::string& identity) const {
  std::ostringstream text;
  text << std::ifstream(path_of(identity)).rdbuf();
  Value stored = from_json(text.str());
  ComparedRun run{stored.take("result"), stored.take("charts").text};
  if (stored.at("seal").text != checksum_of(identity, run)) return std::nullopt;
  return run;
}

void RunStore::keep(const std::string& identity, const ComparedRun& run) const {
  write_whole(path_of(identity),
              to_json(Value::table(
                  {{"seal", checksum_of(identity, run)}, {"result", run.result}, {"charts", run.charts}})));
}

}  // namespace weft::report
