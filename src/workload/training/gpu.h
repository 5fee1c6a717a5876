// What a GPU can compute and hold. app/formats/settings/compute_settings.cpp gives each figure's meaning.
#pragma once

#include <optional>

#include "core/units.h"

namespace weft::workload {

inline constexpr double kTflopsWithoutGpu = 400;

// The defaults are those of gpus/h100.toml, rounded, for a GPU that has no figures of its own.
struct GpuSpec {
  std::optional<double> peak_tflops;
  std::optional<double> peak_fp8_tflops;
  std::optional<Bytes> memory;
  Rate memory_rate = Rate::gbps(26'800);
  double best_matmul = 0.8;
  double best_fp8_matmul = 0.71;
  double sustained = 0.74;
  double attention_efficiency = 0.56;
  double memory_efficiency = 0.54;
  Time kernel_time = Time::us(5);
  double overlap_slowdown = 0.15;

  // In large matrix products, for as long as a job runs.
  double sustained_tflops() const {
    return peak_tflops ? *peak_tflops * best_matmul * sustained : kTflopsWithoutGpu;
  }
};

}  // namespace weft::workload
