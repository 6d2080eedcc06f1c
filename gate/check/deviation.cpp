#include "gate/check/deviation.hpp"

#include <algorithm>
#include <limits>

#include "gate/check/element_scan.hpp"
#include "statistics/quantile.hpp"

namespace kernel_gate {
namespace {

constexpr std::size_t rank_of_worst = 8;
constexpr double left_out = std::numeric_limits<double>::quiet_NaN();

/// Only float64 has elements whose squares do not fit a double, and long doubles are slow.
class Squares {
 public:
  void add(double term) {
    const double square = term * term;
    // Without a branch on zero, which is as common as not.
    if (square < 1e280 && square + static_cast<double>(term == 0) > 1e-280) [[likely]] {
      usual_ += square;
    } else {
      extreme_ += static_cast<long double>(term) * term;
    }
  }
  void add(const Squares& other) {
    usual_ += other.usual_;
    extreme_ += other.extreme_;
  }
  [[nodiscard]] double root_mean(double count) const {
    return count == 0 ? 0 : static_cast<double>(std::sqrt((usual_ + extreme_) / count));
  }

 private:
  double usual_ = 0;
  long double extreme_ = 0;
};

/// Of `term(first's element, second's)`, wherever that is finite.
template <typename Term>
double root_mean_square(const Value& first, const Value& second, Elements wanted, Term term) {
  using Sum = std::pair<Squares, double>;
  const auto add = [&](Sum& sum, std::size_t /*index*/, double one, double other) {
    const double value = term(one, other);
    if (!std::isfinite(value)) return;
    sum.first.add(value);
    ++sum.second;
  };
  Sum all;
  for (const auto& [squares, count] : scan_elements<Sum>(first, second, wanted, add)) {
    all.first.add(squares);
    all.second += count;
  }
  return all.first.root_mean(all.second);
}

/// What a Deviation is made from.
struct DeviationSums {
  Squares squares;
  Squares distances;
  Squares leaks;
  double sum = 0;
  double along_base = 0;
  double base_squares = 0;
  double count = 0;
  std::array<double, rank_of_worst> worst{};  ///< The largest come first.

  void note_worst(double size) {
    if (size <= worst.back()) [[likely]]
      return;
    worst.back() = size;
    std::ranges::sort(worst, std::greater<>());
  }

  void add(const DeviationSums& other) {
    squares.add(other.squares);
    distances.add(other.distances);
    leaks.add(other.leaks);
    sum += other.sum;
    along_base += other.along_base;
    base_squares += other.base_squares;
    count += other.count;
    for (const double size : other.worst) note_worst(size);
  }
};

}  // namespace

void Deviation::cover(const Deviation& other, double weight) {
  for (const auto figure : {&Deviation::typical, &Deviation::worst, &Deviation::gain, &Deviation::offset,
                            &Deviation::distance, &Deviation::leak})
    this->*figure = std::max(this->*figure, weight * std::abs(other.*figure));
}

Deviation measure_deviation(const Value& base, const Value& other, double scale, double excused_above) {
  const auto add = [=](DeviationSums& sums, std::size_t /*index*/, double expected, double found) {
    if (!std::isfinite(found - expected)) return;
    const double weight = 1 / std::max(std::abs(expected) + scale, 1e-150);
    const double distance = std::abs(found - expected) * weight > excused_above ? 0 : found - expected;
    const double deviation = distance * weight;
    ++sums.count;
    sums.base_squares += (expected * weight) * (expected * weight);
    sums.squares.add(deviation);
    sums.distances.add(distance);
    sums.leaks.add(expected == 0 ? distance : 0);
    sums.sum += deviation;
    sums.along_base += deviation * (expected * weight);
    sums.note_worst(std::abs(deviation));
  };
  DeviationSums all;
  for (const DeviationSums& part : scan_elements<DeviationSums>(base, other, Elements::all, add))
    all.add(part);
  if (all.count == 0) return {};
  const std::size_t rank = base.count() < fewest_telling_elements ? 1 : rank_of_worst;
  return {.typical = all.squares.root_mean(all.count),
          .worst = all.worst.at(std::min(rank, static_cast<std::size_t>(all.count)) - 1),
          // A few elements that are not zero are no basis for a factor that all share.
          .gain = 16 * all.base_squares < fewest_telling_elements ? 0 : all.along_base / all.base_squares,
          .offset = all.sum / all.count,
          .distance = all.distances.root_mean(all.count),
          .leak = all.leaks.root_mean(all.count)};
}

double scale_of(const Value& base, const Value& head) {
  const double where_different =
      root_mean_square(base, head, Elements::changed,
                       [](double expected, double found) { return expected == found ? left_out : expected; });
  std::vector<double> magnitudes;
  for (std::size_t index = 0; index < base.count(); index += (base.count() / 50'000) | 1U) {
    const double magnitude = std::abs(element_at(base, index));
    if (magnitude > 0 && std::isfinite(magnitude)) magnitudes.push_back(magnitude);
  }
  // For normal values, three times the lower quartile is about one standard deviation.
  const double usual = 3 * statistics::sample_quantile(std::move(magnitudes), 0.25);
  // Zeros say nothing of it, and an embedding's gradient has little else.
  const double of_all = root_mean_square(base, base, Elements::all, [](double element, double /*same*/) {
    return element == 0 ? left_out : element;
  });
  return std::min(std::max(where_different, usual), of_all);
}

double typical_size(const Value& value) {
  return root_mean_square(value, value, Elements::all,
                          [](double element, double /*same*/) { return element; });
}

double typical_distance(const Value& from, const Value& to) {
  if (from.type() != to.type() || !is_floating(from.storage)) return 0;
  return root_mean_square(from, to, Elements::all,
                          [](double before, double after) { return after - before; });
}

}  // namespace kernel_gate
