// Small things that the lab asks of Linux. Each throws if it fails.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/descriptor.h"

namespace weft::lab {

void write_system_file(const std::string& path, std::string_view content);

// A file that has no name and goes with its last descriptor.
Descriptor memory_file(std::string_view content);

// A path by which this process's children can open what it holds.
std::string path_for_children(const Descriptor& file);

// For a forked process, which must never return into its parent's code. An exception is printed, and gives 1.
[[noreturn]] void exit_with(const std::function<int()>& work);

// As a shell gives it: 128 and the signal's number for a process that was killed.
int shell_status(int wait_status);

// Runs `ip` or `tc` on a batch of lines, in the caller's network namespace.
void run_iproute(const std::string& program, const std::vector<std::string>& options, std::string_view batch);

}  // namespace weft::lab
