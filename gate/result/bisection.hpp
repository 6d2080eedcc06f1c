#pragma once

#include "gate/result/report.hpp"

namespace kernel_gate {

struct Commit {
  std::string hash;
  std::string subject;
  std::string branch_point;  ///< Of a merge: where its second parent left its first.
  std::string merged;        ///< That parent.
};

/// One comparison of two commits, by their places in `Bisection::commits`.
struct BisectStep {
  Sides<std::size_t> commits;
  Verdict verdict = Verdict::broken;
  std::optional<Estimate> estimate;  ///< Empty if they could not be compared.
  double band = 0;
  std::string message;
  Sides<std::size_t> left;  ///< The range in which the slowdown lay after it.
};

struct Bisection {
  std::string package;          ///< If set, `commits` are its releases, each with its version for a hash.
  std::vector<Commit> commits;  ///< GOOD, then the first-parent history up to BAD.
  std::string key;              ///< Of the row that was followed.
  BisectFinding finding = BisectFinding::nothing;
  Sides<std::size_t> range;  ///< The slowdown came after the first, and by the second.
  std::vector<BisectStep> steps;
  Report report;  ///< Across `range`.

  /// A short hash, or a version.
  [[nodiscard]] std::string name_at(std::size_t place) const {
    return commits.at(place).hash.substr(0, package.empty() ? 7 : std::string::npos);
  }
};

std::string write_bisection_json(const Bisection& bisection);

}  // namespace kernel_gate
