#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gate/result/sides.hpp"
#include "gate/result/vocabulary.hpp"

// What a profile says about ops. Times, counts and bytes are for one call of the workload.
namespace kernel_gate {

/// Starts the name of a file in a package that the sides had in different versions.
inline constexpr const char* package_prefix = "site-packages/";

struct SourceLine {
  std::string file;  ///< Relative to the repository's root; empty if the line is not known.
  int line = 0;
  std::string text;

  /// "kernels/attention.py:12", or nothing.
  [[nodiscard]] std::string place() const;
};

/// This machine's measured limits.
struct Peaks {
  struct Bandwidth {
    double bytes = 0;  ///< Read and written by one op.
    double bytes_a_second = 0;
  };

  std::map<std::string, double> operations_a_second;  ///< By dtype.
  std::vector<Bandwidth> bandwidths;                  ///< From the smallest size to the largest.
  double launch_seconds = 0;                          ///< What the smallest op costs the host.
};

/// An op's place under the roofline.
struct Roof {
  Bound bound = Bound::memory;
  double operations = 0;  ///< 0, like `bytes`, if they cannot be derived.
  double bytes = 0;
  double limit_seconds = 0;  ///< The least that this work could take here.
};

/// All calls of one op from one line, or the time that a line spends outside ops.
struct Op {
  OpKind kind = OpKind::op;
  std::string name;
  std::string within;  ///< The outermost op that called it, if there is one.
  SourceLine source;
  std::string shapes;
  double calls = 0;
  double seconds = 0;  ///< Self time.
  std::optional<Roof> roof;
  std::string module;  ///< The innermost of a model's that it ran in; of several layers, the costliest.
  int modules = 0;     ///< In how many it ran.
  std::string kernel;  ///< In an explanation, the longest that it launched.
};

struct Suggestion {
  std::string rule;
  std::string finding;
  std::string fix;
  std::string link;
  SourceLine source;
  double most_gain = 0;  ///< As a share of the call's time.
};

enum class Aspect { dtype, shape, strides };
template <>
struct Names<Aspect> {
  static constexpr std::array all{"dtype", "shape", "strides"};
};

/// The first way in which a tensor that an op gets differs.
struct InputChange {
  Aspect aspect = Aspect::shape;
  Sides<std::string> values;
};

/// An edit to which ops' changes have been traced.
struct Cause {
  SourceLine source;
  bool is_removed = false;  ///< The line is then base's.
  bool is_certain = false;  ///< Else it is the likeliest of several.
  double added_seconds = 0;
};

/// An op on both sides. The side that lacks it has no calls.
struct OpChange {
  Sides<Op> sides;
  bool is_touched = false;  ///< Whether the change edited its statement.
  std::optional<InputChange> input;
  std::optional<std::size_t> cause;  ///< An index into the explanation's.

  [[nodiscard]] double added_seconds() const { return sides.head.seconds - sides.base.seconds; }
  /// Head's, unless it was removed.
  [[nodiscard]] const Op& op() const { return sides.head.calls > 0 ? sides.head : sides.base; }
  /// "added", "removed", "slowed" or "quickened".
  [[nodiscard]] std::string_view change() const;
};

/// Why a row is slower, as far as profiles of both sides can tell.
struct Explanation {
  std::string problem;  ///< Why there is no profile; empty if there is one.
  MetricName metric = MetricName::time;
  Sides<double> measured;     ///< The call in the profile's own processes, on the scale of the ops.
  std::vector<OpChange> ops;  ///< Sorted by added time.
  std::vector<Cause> causes;  ///< The likeliest to matter first.
  std::optional<Peaks> peaks;
  std::vector<Suggestion> suggestions;  ///< Only those about ops that the change made slower.
  double seconds_taken = 0;

  /// By all ops together.
  [[nodiscard]] double added_seconds() const;
};

}  // namespace kernel_gate
