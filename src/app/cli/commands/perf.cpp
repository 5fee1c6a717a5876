// weft perf
#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>

#include "app/cli/commands/commands.h"
#include "app/cli/device/perf_report.h"
#include "app/cli/messages.h"
#include "app/report/output/draft.h"
#include "app/report/output/json.h"
#include "app/report/output/text_table.h"
#include "core/text/text.h"
#include "device/perf/client.h"
#include "device/perf/server.h"

namespace weft::cli {
namespace {

std::vector<net::Address> bound_addresses(const std::string& list, const std::string& origin) {
  try {
    return net::parse_addresses(list);
  } catch (const InputError& error) {
    throw InputError({origin}, error.what());
  }
}

// Addresses on the command line are also the planes of the UDP back end.
net::Options device_options(const PerfCommand& command) {
  net::Options options = net::read_options();
  if (!command.bind || options.backend != net::BackendKind::kUdp) return options;
  const std::vector<net::Address> addresses = bound_addresses(*command.bind, "--bind");
  if (addresses.size() > 1 || !addresses[0].is_wildcard()) options.addresses = addresses;
  net::check_addresses(options, "--bind");
  return options;
}

void print_client_result(const perf::ClientResult& served) {
  fmt::print("{}: {} verified{}\n", served.client, report::readable(served.verified),
             served.failure ? "; " + printable(*served.failure) : "");
  std::fflush(stdout);
}

ExitStatus serve_perf(const PerfCommand& command) {
  net::Address address = net::kLoopback;
  if (const char* const usual = std::getenv("WEFT_BIND");
      command.bind || (usual != nullptr && *usual != '\0')) {
    address =
        (command.bind ? bound_addresses(*command.bind, "--bind") : bound_addresses(usual, "WEFT_BIND"))[0];
  }
  perf::Server server(device_options(command), address, command.port.value_or(perf::kUsualPort));
  fmt::print(stderr, "Listening on {} port {}.\n", address.text(), server.port());
  if (!command.once) server.serve_all(print_client_result);
  const perf::ClientResult served = server.serve_one();
  print_client_result(served);
  return served.failure ? ExitStatus::kUnfinished : ExitStatus::kDone;
}

}  // namespace

ExitStatus execute(const PerfCommand& command) {
  if (command.action == PerfCommand::Action::kServe) return serve_perf(command);
  if (command.size == Bytes()) throw InputError({"--size"}, "expected at least one byte");
  if (command.duration == Time()) throw InputError({"--duration"}, "expected more than no time");
  const bool writes_file = command.json && command.json != "-";
  if (writes_file) report::make_room_for(*command.json);

  perf::Amount amount{command.size, command.duration};
  if (!amount.size && !amount.duration) amount.duration = Time::seconds(2);
  perf::Client client(device_options(command), *command.host, command.port.value_or(perf::kUsualPort));
  const PerfReport described = command.action == PerfCommand::Action::kWrite
                                   ? describe_writes(client.write(amount))
                                   : describe_probes(client.probe());
  fmt::print("{}", command.json == "-" ? report::to_json(described.tree) : described.text);
  if (writes_file) report::write_whole(*command.json, report::to_json(described.tree));
  if (!described.failure) return ExitStatus::kDone;
  print_error(*described.failure);
  return ExitStatus::kUnfinished;
}

}  // namespace weft::cli
