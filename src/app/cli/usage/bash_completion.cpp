// The script that completes weft's command line in bash. It does not need the bash-completion package.
#include <fmt/core.h>

#include "app/cli/usage/usage.h"
#include "app/formats/scenario/designs.h"
#include "app/formats/settings/sections.h"
#include "app/report/compare/metrics.h"

namespace weft::cli {
namespace {

constexpr std::string_view kCompleter = R"bash(
_weft() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
  local path=weft commands options operand takes i
  COMPREPLY=()
  _weft_command "$path"
  for ((i = 1; i < COMP_CWORD; i++)); do
    [[ " $commands " == *" ${COMP_WORDS[i]} "* ]] || continue
    path+=" ${COMP_WORDS[i]}"
    _weft_command "$path"
  done

  # Bash makes a word of the = in --out=DIR and in KEY=VALUE.
  if [[ $word == = ]]; then
    word=
  elif [[ $before == = ]]; then
    before=${COMP_WORDS[COMP_CWORD - 2]}
  fi
  local wanted=$operand
  if [[ " $takes" == *" $before:"* ]]; then
    wanted=${takes#*"$before:"}
    wanted=${wanted%% *}
  elif [[ $word == -* || -z $commands$operand ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$options" -- "$word")
    return
  elif [[ -n $commands ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$word")
    return
  fi

  case $wanted in
    FILE | SCENARIO | CAPTURE) compopt -o default ;;
    DIR) compopt -o dirnames ;;
    DESIGN*)
      local last=${word##*,}
      mapfile -t COMPREPLY < <(compgen -P "${word%"$last"}" -W "$_weft_designs" -- "$last")
      ;;
    METRIC) mapfile -t COMPREPLY < <(compgen -W "$_weft_metrics" -- "$word") ;;
    KEY=*)
      compopt -o nospace
      mapfile -t COMPREPLY < <(compgen -S = -W "$_weft_settings" -- "$word")
      ;;
  esac
}

complete -F _weft weft
)bash";

std::string joined(const auto& items, const auto& name_of_item) {
  std::string text;
  for (const auto& item : items) text.append(text.empty() ? "" : " ").append(std::invoke(name_of_item, item));
  return text;
}

// `takes` has "--out:DIR" for each option with a value.
std::string cases_for(const Usage& command, const std::string& path) {
  std::vector<Usage::Argument> with_values = command.options;
  std::erase_if(with_values, [](const Usage::Argument& option) { return option.placeholder.empty(); });
  const auto with_placeholder = [](const Usage::Argument& option) {
    return option.name + ':' + option.placeholder.substr(0, option.placeholder.find(' '));
  };
  std::string text =
      fmt::format("    '{}') commands='{}' operand='{}'\n      options='{}'\n      takes='{}' ;;\n", path,
                  joined(command.commands, &Usage::name), joined(command.operands, &Usage::Argument::name),
                  joined(command.options, &Usage::Argument::name), joined(with_values, with_placeholder));
  for (const Usage& below : command.commands) text += cases_for(below, path + ' ' + below.name);
  return text;
}

}  // namespace

std::string bash_completion(const Usage& program) {
  sim::Scenario scenario;
  return fmt::format(
      "# Bash completion for weft, made by `weft generate completion`.\n\n"
      "_weft_designs='{}'\n_weft_metrics='{}'\n_weft_settings='{}'\n\n"
      "_weft_command() {{\n  case $1 in\n{}  esac\n}}\n{}",
      joined(formats::built_in_designs(), &formats::BuiltInDesign::name),
      joined(report::metrics(), &report::Metric::name),
      joined(formats::bind_scenario(scenario).all(), &formats::Setting::key),
      cases_for(program, program.name), kCompleter);
}

}  // namespace weft::cli
