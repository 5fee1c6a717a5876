// A distribution of flow sizes: straight lines between points of its cumulative probability.
#pragma once

#include <vector>

namespace weft::workload {

struct SizeCdf {
  struct Point {
    double size = 0;  // in the file's unit, which is a byte unless the job says otherwise
    double probability = 0;
  };

  // Neither column falls, and the last probability is 1. Any probability below the first is of the first
  // size.
  std::vector<Point> points;

  double mean() const;
  // For a probability from 0 to 1.
  double size_at(double probability) const;
};

}  // namespace weft::workload
