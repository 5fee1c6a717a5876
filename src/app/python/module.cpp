// weft._native: the facade's calls for Python. The package beside this file gives them their signatures.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <future>
#include <mutex>

#include "app/facade/facade.h"
#include "app/formats/compare/variation.h"
#include "app/report/output/json.h"
#include "core/text/quantity_text.h"
#include "core/text/text.h"

namespace weft::python {
namespace {

namespace py = pybind11;

// A dict has no lines, so an error names the way to its value.
void locate(Value& value, const std::string& way) {
  value.where = {way};
  for (std::size_t index = 0; index < value.items.size(); ++index)
    locate(value.items[index], way + '[' + std::to_string(index) + ']');
  for (Entry& entry : value.entries) {
    locate(entry.value, way + '[' + in_quotes(entry.key) + ']');
    entry.key = lower_case(entry.key);
  }
}

// The options of a command, with texts as they would be typed.
class Options {
 public:
  explicit Options(py::dict given) : given_(std::move(given)) {}

  template <class T = std::optional<std::string>>
  T get(const char* key) const {
    return given_.contains(key) && !given_[key].is_none() ? given_[key].cast<T>() : T();
  }
  std::vector<std::string> list(const char* key) const { return get<std::vector<std::string>>(key); }

  // `read` takes the option's text, and may throw an InputError.
  template <class Read>
  auto parsed(const char* key, const Read& read) const -> std::optional<decltype(read(std::string()))> {
    try {
      const std::optional<std::string> text = get(key);
      return text ? std::optional(read(*text)) : std::nullopt;
    } catch (const InputError& error) {
      throw InputError({key}, error.what());
    }
  }
  std::optional<std::uint32_t> whole(const char* key, std::uint32_t most) const {
    return parsed(key, [&](const std::string& text) { return formats::whole(1, most).read(text); });
  }

  facade::Source source() const {
    facade::Source source{.file = get("file"),
                          .overrides = {.design = get("design"),
                                        .topology = get("topology"),
                                        .workload = get("workload"),
                                        .assignments = list("set")}};
    if (const std::optional<std::string> tree = get("tree")) {
      source.tree = report::from_json(*tree);
      if (source.tree.kind != Value::Kind::kTable)
        throw InputError({"scenario"}, "the dict is nested too deeply");
      locate(source.tree, "scenario");
    }
    return source;
  }
  std::optional<unsigned> threads() const { return whole("threads", facade::kMaxThreads); }
  std::optional<Bytes> memory_limit() const {
    return parsed("memory_limit", [](const std::string& text) { return parse_bytes(text); });
  }

  facade::SweepSource sweep() const {
    return {source(),  get("designs"), list("vary"), get("prices"),
            threads(), memory_limit(), get("json"),  get("out")};
  }

 private:
  py::dict given_;
};

// Python handles signals only in its main thread, and only between its own instructions. So the work has a
// thread of its own, and the caller's wakes now and then to look for Ctrl-C and to pass on what has happened.
class Call {
 public:
  Call(py::function warn, py::function progress) : warn_(std::move(warn)), progress_(std::move(progress)) {
    caller_.program = py::module_::import("weft._native").attr("__file__").cast<std::string>();
    caller_.interrupt = &interrupt_;
    caller_.on_warnings = [this](const formats::Warnings& more) {
      const std::scoped_lock lock(mutex_);
      warnings_.insert(warnings_.end(), more.begin(), more.end());
    };
    caller_.on_progress = [this](const sim::Progress& now) {
      share_done_ = std::max(now.share_delivered, now.share_of_time_limit);
    };
    caller_.on_sweep_progress = [this](const study::SweepProgress& now) { share_done_ = now.share_done; };
  }

  template <class Command, class Report>
  Report make(Report (*function)(const Command&, const facade::Caller&), const Command& command) {
    std::future<Report> answer =
        std::async(std::launch::async, function, std::cref(command), std::cref(caller_));
    try {
      for (bool is_ready = false; !is_ready; pass_on()) {
        const py::gil_scoped_release unlocked;
        is_ready = answer.wait_for(std::chrono::milliseconds(100)) == std::future_status::ready;
      }
    } catch (...) {
      interrupt_ = true;
      const py::gil_scoped_release unlocked;
      answer.wait();
      throw;
    }
    return answer.get();
  }

 private:
  void pass_on() {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    std::unique_lock lock(mutex_);
    const formats::Warnings warnings = std::exchange(warnings_, {});
    lock.unlock();
    for (const std::string& warning : warnings) warn_(py::bytes(warning));
    progress_(std::min(share_done_.load(), 1.0));
  }

  py::function warn_;
  py::function progress_;
  facade::Caller caller_;
  std::atomic<bool> interrupt_ = false;
  std::atomic<double> share_done_ = 0;
  std::mutex mutex_;
  formats::Warnings warnings_;
};

facade::Report run(const Options& options, Call& call, std::vector<std::string>& unfinished) {
  const facade::RunOptions command{
      .scenario = options.source(),
      .threads = options.threads(),
      .memory_limit = options.memory_limit(),
      .json = options.get("json"),
      .out = options.get("out"),
      .pcap = options.get("pcap"),
      .pcap_at = options.get("pcap_at"),
      .dscps = options.parsed("dscp", [](const std::string& text) { return wire::parse_dscps(text); }),
      .watches = options.list("watch"),
      .trace = options.get("trace"),
      .trace_ranks = options.get("trace_ranks")};
  facade::RunReport report = call.make(facade::run, command);
  unfinished = std::move(report.unfinished_studies);
  if (report.diagnosis) unfinished.push_back("not finished: " + *report.diagnosis);
  return {std::move(report.tree), std::move(report.text), std::move(report.write_files)};
}

// Returns the JSON, the tables, why the command would exit with status 1, and a function that writes the
// files.
py::tuple answer(const std::string& command, py::dict given, py::function warn, py::function progress) {
  const Options options(std::move(given));
  Call call(std::move(warn), std::move(progress));
  std::vector<std::string> unfinished;
  const auto pack = [&](const facade::Report& report) {
    return py::make_tuple(report::to_json(report.tree), py::bytes(report.text),
                          py::bytes(listed(unfinished, "and")),
                          py::cpp_function(report.write_files, py::call_guard<py::gil_scoped_release>()));
  };
  if (command == "run") return pack(run(options, call, unfinished));
  if (command == "plan")
    return pack(call.make(facade::plan, {options.source(), options.get("prices"), options.get("json")}));
  if (command == "compare") {
    return pack(call.make(facade::compare,
                          {options.sweep(), options.whole("seeds", formats::kMaxComparedRuns).value_or(1),
                           options.get("rank_by")}));
  }
  const facade::SearchReport found =
      call.make(facade::search, {options.sweep(), options.get("within"), options.get("budget")});
  if (!found.has_choice) unfinished.emplace_back("the search has no choice");
  return pack(found);
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature.
void translate(std::exception_ptr thrown) {
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    const auto text = [](const std::string& bytes) {
      return py::bytes(bytes).attr("decode")("utf-8", "replace");
    };
    const py::object type = py::module_::import("weft").attr("InputError");
    PyErr_SetObject(type.ptr(), type(text(error.what()), text(error.where().file), error.where().line).ptr());
  }
}

}  // namespace
}  // namespace weft::python

PYBIND11_MODULE(_native, module) {
  module.attr("version") = WEFT_VERSION;
  module.def("answer", &weft::python::answer);
  pybind11::register_local_exception_translator(weft::python::translate);
}
