// The options of every command. This is the one file that includes CLI11, which is slow to compile.
#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <filesystem>

#include "app/cli/commands/commands.h"
#include "app/cli/process.h"
#include "app/formats/compare/variation.h"
#include "app/formats/text/names.h"
#include "core/text/quantity_text.h"
#include "sim/mpi/world.h"

namespace weft::cli {
namespace {

CLI::Option* add_text(CLI::App& app, const std::string& name, const std::string& placeholder,
                      std::optional<std::string>& target, const std::string& help) {
  const auto store = [&target, name](const std::string& text) {
    if (text.empty()) throw CLI::ValidationError(name, "the value is empty");
    target = text;
  };
  return app.add_option_function<std::string>(name, store, help)->type_name(placeholder);
}

// CLI11's own lists would take "[a,b]" apart.
CLI::Option* add_texts(CLI::App& app, const std::string& name, std::vector<std::string>& target,
                       const std::string& help) {
  const auto store = [&target](const CLI::results_t& texts) {
    target = texts;
    return true;
  };
  return app.add_option(name, store, help)->take_all();
}

void add_scenario_changes(CLI::App& app, formats::Overrides& overrides) {
  add_text(app, "--topology", "FILE", overrides.topology,
           "A topology file, which fixes the fabric and the cluster");
  add_text(app, "--workload", "FILE", overrides.workload,
           "A traffic file, which replaces the scenario's jobs");
  add_texts(app, "--set", overrides.assignments, "Changes a setting, as in fabric.planes=4; repeatable")
      ->type_name("KEY=VALUE");
}

void add_overrides(CLI::App& app, formats::Overrides& overrides) {
  add_text(app, "--design", "DESIGN", overrides.design, "The design to use; see `weft designs`");
  add_scenario_changes(app, overrides);
}

void add_prices(CLI::App& app, std::optional<std::string>& prices) {
  add_text(app, "--prices", "FILE", prices, "A TOML table of prices and power, in place of the estimates");
}

// `read` takes the option's text, and may throw an InputError.
CLI::Option* add_value(CLI::App& app, const std::string& name, const std::string& placeholder,
                       const std::function<void(const std::string&)>& read, const std::string& help) {
  const auto store = [read, name](const std::string& text) {
    try {
      read(text);
    } catch (const InputError& error) {
      throw CLI::ValidationError(name, error.what());
    }
  };
  return app.add_option_function<std::string>(name, store, help)->type_name(placeholder);
}

void add_threads(CLI::App& app, std::optional<unsigned>& threads) {
  const auto read = [&threads](const std::string& text) {
    threads = formats::whole(1, facade::kMaxThreads).read(text);
  };
  add_value(app, "--threads", "N", read, "Default: as many as help. The result does not depend on it");
}

void add_memory_limit(CLI::App& app, std::optional<Bytes>& limit) {
  const auto read = [&limit](const std::string& text) { limit = parse_bytes(text); };
  add_value(app, "--memory-limit", "SIZE", read,
            "Refuses a run that is estimated to need more. Default: what is available");
}

CLI::Option* add_dscps(CLI::App& app, std::optional<wire::Dscps>& dscps, const std::string& help) {
  const auto read = [&dscps](const std::string& text) { dscps = wire::parse_dscps(text); };
  return add_value(app, "--dscp", "LIST", read, help);
}

void declare(CLI::App& app, RunCommand& command) {
  app.description("Simulates a scenario on one design");
  add_text(app, "SCENARIO", "", command.scenario.file, "A TOML file; not needed with --workload");
  add_overrides(app, command.scenario.overrides);
  add_threads(app, command.threads);
  add_memory_limit(app, command.memory_limit);
  add_text(app, "--json", "FILE", command.json,
           "Writes the result as JSON; - prints it in place of the table");
  add_text(app, "--out", "DIR", command.out,
           "Writes report.html, result.json, flows.csv, links.csv and timeline.csv");
  CLI::Option* const pcap =
      add_text(app, "--pcap", "FILE", command.pcap, "Writes the packets seen at one place");
  add_text(app, "--pcap-at", "NAME", command.pcap_at,
           "A NIC (default h0), a switch, or a link as in h0,p0.t0.0")
      ->needs(pcap);
  add_dscps(app, command.dscps, "The capture's code points, as in trimmed=12,control=46")->needs(pcap);
  add_texts(app, "--watch", command.watches,
            "Records a link (h0,p0.t0.0) or a flow (h0:h9) over time; repeatable")
      ->type_name("LINK-OR-FLOW");
  CLI::Option* const trace =
      add_text(app, "--trace", "FILE", command.trace, "Writes a timeline of some ranks, for Perfetto");
  add_text(app, "--trace-ranks", "LIST", command.trace_ranks,
           "Its ranks, as in 0,8,16-23; default: one of each stage")
      ->needs(trace);
  app.footer(
      "Examples:\n"
      "  weft run examples/permutation.toml --set fabric.planes=4 --set job.0.size=8MiB\n"
      "  weft run --topology tree.topo --workload traffic.cm --out results");
}

void add_sweep_options(CLI::App& app, facade::SweepSource& command) {
  add_text(app, "SCENARIO", "", command.scenario.file, "A TOML file; not needed with --workload");
  add_text(app, "--designs", "DESIGN,...", command.designs,
           "Default: all that are built in, and the scenario's own");
  add_scenario_changes(app, command.scenario.overrides);
  add_prices(app, command.prices);
  add_threads(app, command.threads);
  add_memory_limit(app, command.memory_limit);
}

void declare(CLI::App& app, CompareCommand& command) {
  app.description("Runs the same cluster, jobs and faults on several designs, and ranks them");
  const auto read_seeds = [&command](const std::string& text) {
    command.seeds = formats::whole(1, formats::kMaxComparedRuns).read(text);
  };
  add_value(app, "--seeds", "N", read_seeds, "Runs each with N seeds, from the scenario's. Default: 1");
  add_texts(app, "--vary", command.variations,
            "Sweeps a setting; several multiply, and KEY1,KEY2=A1:A2,B1:B2 pairs them")
      ->type_name("KEY=V1,V2");
  add_text(app, "--rank-by", "METRIC", command.rank_by,
           "time (the default), busbw, utilization, p99, slowdown, cost, ...; job.1.time for one job's");
  add_sweep_options(app, command);
  add_text(app, "--json", "FILE", command.json,
           "Writes every run as JSON; - prints it in place of the table");
  add_text(app, "--out", "DIR", command.out,
           "Writes report.html, result.json and compare.csv, and resumes from the runs that are there");
  app.footer(
      "Examples:\n"
      "  weft compare examples/permutation.toml --designs mrc,roce,dlb --seeds 3 --out results\n"
      "  weft compare examples/permutation.toml --designs mrc --vary fabric.planes=1,2,4,8");
}

void declare(CLI::App& app, SearchCommand& command) {
  app.description("Finds the cheapest fabric whose time is near the best");
  add_text(app, "--within", "SHARE", command.within,
           "By how much it may be slower than the best. Default: 2%");
  add_text(app, "--budget", "USD", command.budget, "Leaves out the fabrics that cost more");
  add_texts(app, "--vary", command.variations,
            "Adds a setting to planes, rails, tiers and oversubscription, or gives one of those its values")
      ->type_name("KEY=V1,V2");
  add_sweep_options(app, command);
  add_text(app, "--json", "FILE", command.json,
           "Writes the answer as JSON; - prints it in place of the table");
  add_text(app, "--out", "DIR", command.out,
           "Writes report.html, result.json and search.csv, and resumes from the runs that are there");
  app.footer("Example:\n  weft search examples/which-network.toml --within 2% --out results");
}

void declare(CLI::App& app, PlanCommand& command) {
  app.description("Sizes and prices a fabric, without simulating it");
  add_text(app, "SCENARIO", "", command.scenario.file, "A TOML file; not needed with --set cluster.gpus=N");
  add_overrides(app, command.scenario.overrides);
  add_prices(app, command.prices);
  add_text(app, "--json", "FILE", command.json, "Writes the plan as JSON; - prints it in place of the table");
  app.footer("Example:\n  weft plan --design mrc --set cluster.gpus=131072");
}

void declare(CLI::App& app, PlaceCommand& command) {
  app.description("Chooses a real cluster's servers for a job, and prints them in the order of its ranks");
  add_text(app, "FILE", "", command.file, "The output of ibnetdiscover, or Slurm's topology.conf")
      ->required();
  const auto read_nodes = [&command](const std::string& text) {
    command.nodes = formats::whole(1, formats::kMaxSiteNodes).read(text);
  };
  add_value(app, "--nodes", "N", read_nodes, "How many servers the job needs");
  add_text(app, "--free", "LIST", command.free,
           "The servers to choose from, as in gpu[01-40,48]. Default: all");
  add_text(app, "--like", "FILE", command.like,
           "Scores the order of a host file too. Without --nodes, its servers are reordered");
  app.footer("Example:\n  weft place examples/topology.conf --nodes 8 --free 'gpu[03-40]' > hosts");
}

void declare(CLI::App& app, CalibrateCommand& command) {
  app.description(
      "Fits the library's costs to logs of nccl-tests, and prints the scenario with them written in");
  add_text(app, "SCENARIO", "", command.scenario.file,
           "A TOML file that describes the cluster; it needs no job")
      ->required();
  add_texts(app, "LOG", command.logs, "Logs of nccl-tests from that cluster")
      ->expected(1, -1)
      ->allow_extra_args()
      ->required();
  add_threads(app, command.threads);
  app.footer("Example:\n  weft calibrate cluster.toml all_reduce.log all_gather.log > calibrated.toml");
}

void declare(CLI::App& app, RoutesCommand& command) {
  app.description("Prints the static SRv6 configuration of each switch");
  add_text(app, "SCENARIO", "", command.scenario.file, "A TOML file")->required();
  add_overrides(app, command.scenario.overrides);
  add_text(app, "--format", "NAME", command.format,
           "linux (the default), frr, sonic, or addresses for the address plan");
  add_text(app, "--switch", "NAME", command.only_switch, "Only this switch, as in p0.t1.2");
  add_text(app, "--out", "DIR", command.out, "Writes a file for each switch, and addresses.csv");
  app.footer("Example:\n  weft routes examples/permutation.toml --format frr --switch p0.t0.0");
}

void declare(CLI::App& app, DecodeCommand& command) {
  app.description("Prints the MRC packets of a capture");
  add_text(app, "CAPTURE", "", command.capture, "A pcap or pcapng file; - is standard input")->required();
  add_text(app, "--json", "FILE", command.json,
           "Writes every field as JSON; - prints it in place of the lines");
  const auto read_port = [&command](const std::string& text) {
    command.port = static_cast<std::uint16_t>(formats::whole(1, 65535).read(text));
  };
  add_value(app, "--port", "N", read_port, "The UDP destination port. Default: 4791 and 4971");
  add_dscps(app, command.dscps, "Code points, as in trimmed=12. Default: trimming is told from the lengths");
  app.footer("Example:\n  weft run examples/permutation.toml --pcap h0.pcap && weft decode h0.pcap");
}

void declare(CLI::App& app, LabCommand& command) {
  app.description("Runs real programs across the fabric, in real time");
  add_text(app, "SCENARIO", "", command.scenario.file, "A TOML file; its jobs are ignored")->required();
  add_overrides(app, command.scenario.overrides);
  app.remove_option(app.get_option("--workload"));
  add_texts(app, "--on", command.on,
            "Runs a shell command on a host; repeatable. The last starts the faults' clock and ends the lab")
      ->type_size(2)
      ->type_name("HOST COMMAND");
  add_texts(app, "--mpi", command.mpi,
            "Runs an MPI job over MRC as the last command, with a rank on each host of a list such as h[0-3]")
      ->type_size(2)
      ->type_name("HOSTS COMMAND");
  add_text(app, "--json", "FILE", command.json,
           "Writes the counters as JSON; - prints it, and sends the commands' output to standard error");
  app.footer("Example:\n  weft lab examples/lab.toml --on h5 'iperf3 -s' --on h0 'iperf3 -c h5'");
}

void declare(CLI::App& app, CheckCommand& command) {
  app.description("Validates and summarises input files, and estimates a scenario's time and memory");
  add_texts(app, "FILE", command.files, "Scenarios, topologies or traffic, recognised by content")
      ->expected(1, -1)
      ->allow_extra_args()
      ->required();
  add_overrides(app, command.overrides);
  add_memory_limit(app, command.memory_limit);
  app.footer("Example:\n  weft check examples/permutation.toml tree.topo traffic.cm.gz");
}

void declare(CLI::App& app, DesignsCommand& command) {
  app.description("Lists the built-in designs, or prints one as TOML");
  add_text(app, "DESIGN", "", command.name, "The design to print");
  app.footer("Example:\n  weft designs mrc");
}

void declare(CLI::App& app, PerfCommand& command) {
  using enum PerfCommand::Action;
  app.description("Measures real MRC transfers over sockets");
  app.require_subcommand(1);
  const auto add_action = [&](const std::string& name, PerfCommand::Action action, const std::string& help,
                              const std::string& example) {
    CLI::App& sub = *app.add_subcommand(name, help);
    sub.footer("Example:\n  " + example);
    sub.callback([&command, action] { command.action = action; });
    add_text(sub, "--bind", "ADDR", command.bind,
             action == kServe ? "The address to listen on, or one for each plane. Default: loopback"
                              : "The local address of each plane, with commas");
    const auto read_port = [&command, action](const std::string& text) {
      command.port = static_cast<std::uint16_t>(formats::whole(action == kServe ? 0 : 1, 65535).read(text));
    };
    add_value(sub, "--port", "N", read_port, "The server's TCP port, for setting up. Default: 18515");
    if (action != kServe) {
      add_text(sub, "HOST", "", command.host, "Where `weft perf serve` runs")->required();
      add_text(sub, "--json", "FILE", command.json,
               "Writes the result as JSON; - prints it in place of the table");
    }
    return &sub;
  };
  add_action("serve", kServe, "Receives and verifies writes, and answers probes", "weft perf serve --once")
      ->add_flag("--once", command.once, "Exits after one client");
  CLI::App& write = *add_action("write", kWrite, "Writes to a server, which verifies every byte",
                                "weft perf write localhost --duration 5s");
  add_value(
      write, "--size", "BYTES", [&command](const std::string& text) { command.size = parse_bytes(text); },
      "Stops after this much, as in 1GB");
  add_value(
      write, "--duration", "TIME",
      [&command](const std::string& text) { command.duration = parse_time(text); },
      "Stops after this long. Default: 2s, unless --size is given");
  add_action("probe", kProbe, "Probes every path to a server, and names the dead ones",
             "weft perf probe localhost");
  app.footer("Example:\n  weft perf serve --once & weft perf write localhost --size 1GB");
}

Usage usage_of(const CLI::App& app) {
  Usage usage{.name = app.get_name(), .summary = app.get_description(), .footer = app.get_footer()};
  for (const CLI::Option* option : app.get_options()) {
    const bool is_operand = option->get_positional();
    const bool has_value = !is_operand && option->get_items_expected_min() > 0;
    (is_operand ? usage.operands : usage.options)
        .push_back({.name = option->get_name(),
                    .placeholder = has_value ? option->get_type_name() : "",
                    .help = option->get_description(),
                    .is_required = option->get_required(),
                    .repeats = option->get_expected_max() > 1});
  }
  for (const CLI::App* command : app.get_subcommands({})) usage.commands.push_back(usage_of(*command));
  return usage;
}

void declare(CLI::App& app, GenerateCommand& command) {
  using enum GenerateCommand::Product;
  app.description("Prints a file for man, bash or an editor");
  app.require_subcommand(1);
  const auto add_product = [&](const std::string& name, GenerateCommand::Product product,
                               const std::string& help, const std::string& example) {
    app.add_subcommand(name, help)->footer("Example:\n  " + example)->callback([&app, &command, product] {
      command = {product, usage_of(*app.get_parent())};
    });
  };
  add_product("man", kManPage, "Prints the manual page", "weft generate man | man -l -");
  add_product("completion", kCompletion,
              "Prints the script that completes commands, options and settings in bash",
              "weft generate completion > weft.bash && source weft.bash");
  add_product("schema", kSchema, "Prints the JSON Schema of a scenario",
              "weft generate schema > scenario.schema.json");
  app.footer("Example:\n  weft generate schema > scenario.schema.json");
}

// The examples in the help begin with examples/, and an installed program has no source tree beside it.
std::string where_the_examples_are() {
  std::error_code unreadable;
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", unreadable);
  const std::filesystem::path data = program.parent_path().parent_path() / "share/weft";
  if (!std::filesystem::exists(data / "examples", unreadable)) return "";
  return fmt::format("\nThe folder examples/ is in {}\n", data.string());
}

// Once the whole command line is parsed, `chosen` executes the command that it named.
template <class Command>
void add_command(CLI::App& app, const std::string& name, std::function<ExitStatus()>& chosen) {
  const auto command = std::make_shared<Command>();
  CLI::App& subcommand = *app.add_subcommand(name);
  declare(subcommand, *command);
  // Under mpirun, only these have work to share.
  constexpr bool kShared =
      std::is_same_v<Command, RunCommand> || std::is_base_of_v<facade::SweepSource, Command>;
  subcommand.callback([command, &chosen] {
    chosen = [command] { return kShared || leads() ? execute(*command) : ExitStatus::kDone; };
  });
}

// CLI11 lists what it did not expect, but names nothing near it.
std::string explain(const CLI::App& app, const CLI::ParseError& error) {
  const CLI::App* context = &app;
  std::string path;
  while (!context->get_subcommands().empty()) {
    context = context->get_subcommands().front();
    path += context->get_name() + ' ';
  }
  const std::vector<std::string> extras = app.remaining(true);
  std::string cause = error.what();
  formats::Names known;
  if (!extras.empty() && extras.front().starts_with("-")) {
    for (const CLI::Option* option : context->get_options()) {
      if (!option->get_positional()) known.push_back(option->get_name());
    }
    cause = formats::unknown_name("option", extras.front().substr(0, extras.front().find('=')), known);
  } else if (!extras.empty() && !context->get_subcommands({}).empty()) {
    for (const CLI::App* command : context->get_subcommands({})) known.push_back(command->get_name());
    cause = formats::unknown_name("command", extras.front(), known);
  }
  return fmt::format("{} (see `weft {}--help`)", cause, path);
}

}  // namespace

ExitStatus execute_command_line(int count, const char* const* arguments) {
  CLI::App app("Weft simulates the networks of AI training clusters, packet by packet.", "weft");
  app.set_version_flag("--version", mpi::World::available() ? "weft " WEFT_VERSION " with MPI"
                                                            : "weft " WEFT_VERSION " without MPI");
  app.require_subcommand(0, 1);
  std::function<ExitStatus()> chosen;
  add_command<RunCommand>(app, "run", chosen);
  add_command<CompareCommand>(app, "compare", chosen);
  add_command<SearchCommand>(app, "search", chosen);
  add_command<PlanCommand>(app, "plan", chosen);
  add_command<PlaceCommand>(app, "place", chosen);
  add_command<CalibrateCommand>(app, "calibrate", chosen);
  add_command<RoutesCommand>(app, "routes", chosen);
  add_command<CheckCommand>(app, "check", chosen);
  add_command<DesignsCommand>(app, "designs", chosen);
  add_command<DecodeCommand>(app, "decode", chosen);
  add_command<LabCommand>(app, "lab", chosen);
  add_command<PerfCommand>(app, "perf", chosen);
  add_command<GenerateCommand>(app, "generate", chosen);
  app.footer(
      "Example:\n  weft run examples/permutation.toml\n\n"
      "Exit status: 0 done, 1 the work did not finish, 2 bad input or usage.");
  try {
    app.parse(count, arguments);
  } catch (const CLI::Success& request) {
    app.exit(request);
    if (request.get_name() == "CallForHelp") fmt::print("{}", where_the_examples_are());
    return ExitStatus::kDone;
  } catch (const CLI::ParseError& error) {
    throw InputError(explain(app, error));
  }
  if (chosen) return chosen();
  fmt::print(stderr, "{}", app.help());
  return ExitStatus::kBadInput;
}

}  // namespace weft::cli
