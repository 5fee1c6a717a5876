// The manual page, in roff.
#include <fmt/core.h>

#include "app/cli/usage/usage.h"
#include "core/text/text.h"

namespace weft::cli {
namespace {

constexpr std::string_view kClosingSections = R"(.SH ENVIRONMENT
.TP
.B NO_COLOR
Always honoured: weft prints no colour, and no other escape sequence.
.PP
The variables of the software MRC device are in
.IR docs/sockets.md .
.SH FILES
These are under the prefix of the installation, such as
.IR /usr .
.TP
.I share/weft/examples/
A scenario for each common question.
.TP
.I share/weft/scenario.schema.json
The JSON Schema of a scenario, for editors.
.TP
.I share/weft/wireshark/mrc.lua
The Wireshark dissector.
.TP
.I share/doc/weft/
The manual.
.I docs/settings.md
lists every setting.
)";

// Commands must survive being copied, so nothing may become a typographic dash or quote.
std::string roff(std::string_view text) {
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char c : text) {
    switch (c) {
      case '\\':
        escaped += "\\e";
        break;
      case '-':
        escaped += "\\-";
        break;
      case '\'':
        escaped += "\\(aq";
        break;
      case '`':
        escaped += "\\(ga";
        break;
      default:
        escaped += c;
    }
  }
  return escaped;
}

std::string synopsis_of(const Usage& command, const std::string& path) {
  std::string line = fmt::format("\\fB{}\\fR {}", path,
                                 command.commands.empty() ? "[\\fIOPTIONS\\fR]" : "\\fICOMMAND\\fR ...");
  for (const Usage::Argument& operand : command.operands) {
    const std::string name = fmt::format("\\fI{}\\fR{}", operand.name, operand.repeats ? "..." : "");
    line += operand.is_required ? ' ' + name : " [" + name + ']';
  }
  return line + '\n';
}

std::string footer_of(const Usage& command) {
  std::string text;
  for (const std::string_view line : split(command.footer, '\n')) {
    if (line.empty()) continue;
    text += line.starts_with(' ') ? fmt::format(".RS 4\n.EX\n{}\n.EE\n.RE\n", roff(trim(line)))
                                  : fmt::format(".PP\n{}\n", roff(line));
  }
  return text;
}

std::string arguments_of(const Usage& command, bool with_help) {
  std::string text;
  for (const Usage::Argument& operand : command.operands) {
    text += fmt::format(".TP\n\\fI{}\\fR\n{}\n", operand.name, roff(operand.help));
  }
  for (const Usage::Argument& option : command.options) {
    if (option.name == "--help" && !with_help) continue;
    const std::string value =
        option.placeholder.empty() ? "" : fmt::format(" \\fI{}\\fR", roff(option.placeholder));
    text += fmt::format(".TP\n\\fB{}\\fR{}\n{}\n", roff(option.name), value, roff(option.help));
  }
  return text;
}

std::string commands_below(const Usage& parent, const std::string& parent_path) {
  std::string text;
  for (const Usage& command : parent.commands) {
    const std::string path = parent_path + ' ' + command.name;
    text += fmt::format(".SS {}\n{}.PP\n{}.\n{}{}{}", path, synopsis_of(command, path), roff(command.summary),
                        arguments_of(command, false), footer_of(command), commands_below(command, path));
  }
  return text;
}

}  // namespace

// It has no date, so that equal sources give equal bytes.
std::string man_page(const Usage& program) {
  return fmt::format(
      ".TH WEFT 1 \"\" \"Weft {}\"\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n.SH SYNOPSIS\n{}.SH "
      "DESCRIPTION\n{}\n{}{}.SH COMMANDS\n{}{}",
      WEFT_VERSION, program.name, "packet\\-level simulator of AI training networks",
      synopsis_of(program, program.name), roff(program.summary), arguments_of(program, true),
      footer_of(program), commands_below(program, program.name), kClosingSections);
}

}  // namespace weft::cli
