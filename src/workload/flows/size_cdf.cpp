#include "workload/flows/size_cdf.h"

#include <algorithm>

namespace weft::workload {

double SizeCdf::mean() const {
  Point before{points.front().size, 0};
  double sum = 0;
  for (const Point& point : points) {
    sum += (before.size + point.size) / 2 * (point.probability - before.probability);
    before = point;
  }
  return sum;
}

double SizeCdf::size_at(double probability) const {
  const auto above = std::ranges::upper_bound(points, probability, {}, &Point::probability);
  if (above == points.begin()) return points.front().size;
  if (above == points.end()) return points.back().size;
  const Point& below = *std::prev(above);
  const double share = (probability - below.probability) / (above->probability - below.probability);
  return below.size + share * (above->size - below.size);
}

}  // namespace weft::workload
