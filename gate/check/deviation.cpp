#include "gate/check/deviation.hpp"

#include <algorithm>
#include <limits>
#include <queue>

#include "gate/check/elements.hpp"
#include "statistics/quantile.hpp"

namespace kernel_gate {
namespace {

constexpr std::size_t rank_of_worst = 8;

/// Of `term(index)`, wherever that is finite.
template <typename Term>
double root_mean_square(std::size_t count, Term term) {
  long double squares = 0;
  std::size_t terms = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const double value = term(index);
    if (!std::isfinite(value)) continue;  // As a long double, a NaN would take hundreds of cycles.
    squares += static_cast<long double>(value) * value;
    ++terms;
  }
  return terms == 0 ? 0 : static_cast<double>(std::sqrt(squares / terms));
}

}  // namespace

void Deviation::cover(const Deviation& other, double weight) {
  for (const auto figure :
       {&Deviation::typical, &Deviation::worst, &Deviation::gain, &Deviation::offset, &Deviation::distance})
    this->*figure = std::max(this->*figure, weight * std::abs(other.*figure));
}

Deviation measure_deviation(const Value& base, const Value& other, double scale,
                            const std::function<bool(std::size_t)>& excused) {
  const std::size_t rank = base.count() < fewest_telling_elements ? 1 : rank_of_worst;
  std::priority_queue<double, std::vector<double>, std::greater<>> worst;
  long double squares = 0;
  long double distances = 0;
  double sum = 0;
  double along_base = 0;
  double base_squares = 0;
  double count = 0;
  for (std::size_t index = 0; index < base.count(); ++index) {
    const double expected = element_at(base, index);
    const double distance = element_at(other, index) - expected;
    if (!std::isfinite(distance)) continue;
    const double size = std::max(std::abs(expected) + scale, 1e-150);
    base_squares += (expected / size) * (expected / size);
    ++count;
    const double deviation = distance == 0 || (excused && excused(index)) ? 0 : distance / size;
    if (worst.size() < rank || std::abs(deviation) > worst.top()) worst.push(std::abs(deviation));
    if (worst.size() > rank) worst.pop();
    if (deviation == 0) continue;
    squares += static_cast<long double>(deviation) * deviation;
    distances += static_cast<long double>(distance) * distance;
    sum += deviation;
    along_base += deviation * (expected / size);
  }
  if (count == 0) return {};
  return {.typical = static_cast<double>(std::sqrt(squares / count)),
          .worst = worst.top(),
          // A few elements that are not zero are no basis for a factor that all share.
          .gain = 16 * base_squares < fewest_telling_elements ? 0 : along_base / base_squares,
          .offset = sum / count,
          .distance = static_cast<double>(std::sqrt(distances / count))};
}

double scale_of(const Value& base, const Value& head) {
  const double where_different = root_mean_square(base.count(), [&](std::size_t index) {
    const double element = element_at(base, index);
    return element == element_at(head, index) ? std::nan("") : element;
  });
  std::vector<double> magnitudes;
  for (std::size_t index = 0; index < base.count(); index += (base.count() / 50'000) | 1U) {
    const double magnitude = std::abs(element_at(base, index));
    if (magnitude > 0 && std::isfinite(magnitude)) magnitudes.push_back(magnitude);
  }
  // For normal values, three times the lower quartile is about one standard deviation.
  const double usual = 3 * statistics::sample_quantile(std::move(magnitudes), 0.25);
  return std::min(std::max(where_different, usual), typical_size(base));
}

double typical_size(const Value& value) {
  return root_mean_square(value.count(), [&](std::size_t index) { return element_at(value, index); });
}

double typical_distance(const Value& from, const Value& to) {
  if (from.type() != to.type() || !is_floating(from.storage)) return 0;
  return root_mean_square(from.count(),
                          [&](std::size_t index) { return element_at(to, index) - element_at(from, index); });
}

}  // namespace kernel_gate
