#include "gate/audit/accuracy.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "gate/check/deviation.hpp"
#include "gate/check/elements.hpp"

namespace kernel_gate::audit {
namespace {

using Room = std::array<double, 1024>;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double multiple_of_own_error = 4;

/// For a reference that happens to be exact, or sums in a better order than any kernel does.
double least_error(Storage precision) {
  constexpr std::array by_storage{0x1p-9, 0x1p-12, 0x1p-17, 0x1p-46};
  return by_storage.at(static_cast<std::size_t>(precision));
}

/// The root mean square of the finite elements, of at most a million that are spread evenly.
double scale_of(const Value& value) {
  Room room{};
  double squares = 0;
  double count = 0;
  const std::size_t step = room.size() * (1 + (value.count() >> 20U));
  for (std::size_t start = 0; start < value.count(); start += step) {
    for (const double element : read_elements(value, start, room)) {
      if (!std::isfinite(element)) continue;
      squares += element * element;
      ++count;
    }
  }
  // Squares beyond a double's range must not make every error vanish.
  return count == 0 || !std::isfinite(squares) ? 0 : std::sqrt(squares / count);
}

class Tally {
 public:
  void add(std::size_t index, double error) {
    squares_ += error * error;
    if (error > result_.worst) result_ = {.worst = error, .worst_index = index};
  }

  Error finish(std::size_t count) {
    result_.typical = std::sqrt(squares_ / static_cast<double>(std::max<std::size_t>(count, 1)));
    return result_;
  }

 private:
  double squares_ = 0;
  Error result_;
};

double error_of(double found, double truth, double scale, double atol) {
  if (found == truth || (std::isnan(found) && std::isnan(truth))) return 0;
  const double distance = std::abs(found - truth) - atol;
  if (!std::isfinite(distance)) return infinity;
  return distance <= 0 ? 0 : distance / (std::abs(truth) + scale);
}

}  // namespace

Error larger_of(const Error& one, const Error& other) {
  return {std::max(one.typical, other.typical), std::max(one.worst, other.worst)};
}

Error measure_error(const Value& found, const Value& truth, const Value& reference, double atol) {
  if (found.storage == truth.storage && &truth == &reference && found.bytes == truth.bytes) return {};
  if (!is_floating(found.storage)) return count_unexplained(found, {&truth});
  const double scale = scale_of(truth);
  std::array<Room, 3> rooms{};
  Tally tally;
  for (std::size_t start = 0; start < found.count(); start += rooms[0].size()) {
    const auto founds = read_elements(found, start, rooms[0]);
    const auto truths = read_elements(truth, start, rooms[1]);
    const auto references = &truth == &reference ? truths : read_elements(reference, start, rooms[2]);
    for (std::size_t index = 0; index < founds.size(); ++index) {
      const bool is_known = std::isfinite(truths[index]) && std::isfinite(references[index]);
      tally.add(start + index, error_of(founds[index], (is_known ? truths : references)[index], scale, atol));
    }
  }
  return tally.finish(found.count());
}

Error count_unexplained(const Value& found, const std::vector<const Value*>& answers) {
  const std::size_t size = element_bytes(found.storage);
  Tally tally;
  for (std::size_t index = 0; index < found.count(); ++index) {
    const auto agrees = [&](const Value* answer) {
      return found.bytes.substr(index * size, size) == answer->bytes.substr(index * size, size);
    };
    // A block's checksum says nothing if it holds an element that rounding decides.
    const auto is_like_first = [&](const Value* answer) {
      return answer->bytes.substr(index * size, size) == answers.front()->bytes.substr(index * size, size);
    };
    if (found.is_abridged() && index >= samples_of_abridged && !std::ranges::all_of(answers, is_like_first))
      continue;
    if (std::ranges::none_of(answers, agrees)) tally.add(index, 1);
  }
  return tally.finish(found.count());
}

Error allow_for_rounding(const Error& own, const Value& output, Storage precision, double strain) {
  const Storage coarsest = std::min(precision, output.storage);
  const double least =
      std::max(least_error(coarsest), strain * least_error(std::max(coarsest, Storage::float32)));
  const auto allow = [](double error) { return std::isfinite(error) ? multiple_of_own_error * error : 0; };
  // With few elements, the reference's error can be small by luck, and the typical error is nearly the worst.
  const double typical_least = output.count() < fewest_telling_elements ? 4 * least : least;
  return {allow(own.typical) + typical_least, allow(own.worst) + 4 * least};
}

Error allow_for_sensitivity(const Error& moved, const Value& output) {
  // A tenth as many as moved: a few probes do not reach every answer that rounding can give.
  if (!is_floating(output.storage)) return {moved.typical / std::sqrt(10), moved.worst};
  // A step to a neighbour is already some three times the error of rounding.
  const double factor = output.count() < fewest_telling_elements ? 3 : 1.5;
  return std::isfinite(moved.worst) ? Error{factor * moved.typical, 3 * moved.worst} : Error{};
}

std::size_t count_probes(const Values& outputs, Storage precision, std::size_t so_far) {
  std::size_t fewest = 3;
  std::size_t elements = 1;
  for (const Value& output : outputs.all()) {
    // Few elements say little at a time.
    if (output.count() < fewest_telling_elements || !is_floating(output.storage)) fewest = 16;
    elements += output.count();
  }
  if (precision >= Storage::float32) return fewest;
  // Numbers of 16 bits often tie, and one probe breaks only some ties in the way that a rewrite does.
  constexpr std::size_t most_probes = 128;
  constexpr std::size_t most_elements_held = std::size_t{1} << 24U;
  return std::max(fewest, std::min({2 * so_far, most_probes, most_elements_held / elements}));
}

std::size_t count_non_finite(const Values& values) {
  Room room{};
  std::size_t count = 0;
  for (const Value& value : values.all()) {
    for (std::size_t start = 0; is_floating(value.storage) && start < value.count(); start += room.size()) {
      for (const double element : read_elements(value, start, room)) count += std::isfinite(element) ? 0 : 1;
    }
  }
  return count;
}

}  // namespace kernel_gate::audit
