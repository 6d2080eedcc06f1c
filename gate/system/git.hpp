#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "gate/system/process.hpp"

namespace kernel_gate {

/// Runs git in one folder, never prompting and never refreshing the index.
class Git {
 public:
  using Arguments = std::vector<std::string>;

  explicit Git(std::filesystem::path directory, Environment extra_variables = {});

  /// The working tree that holds `directory`. Throws UsageError if there is none.
  static Git enclosing(const std::filesystem::path& directory);

  [[nodiscard]] const std::filesystem::path& root() const { return directory_; }

  [[nodiscard]] Completed attempt(const Arguments& arguments) const;
  /// Throws UsageError with git's own words if it fails.
  std::string run(const Arguments& arguments) const;  // NOLINT(modernize-use-nodiscard): also run for effect
  /// The output without its final newline; empty if git fails.
  [[nodiscard]] std::optional<std::string> ask(const Arguments& arguments) const;
  /// The records of a command that was given `-z`.
  [[nodiscard]] std::vector<std::string> list(const Arguments& arguments) const;
  /// As `run`, for a command that reads `input`.
  std::string run_on(const std::filesystem::path& input,  // NOLINT(modernize-use-nodiscard): as `run`
                     const Arguments& arguments) const;

  /// The full hash; empty if `ref` names no commit here.
  [[nodiscard]] std::optional<std::string> find_commit(const std::string& ref) const;

 private:
  /// `launcher` is a command that ends by running the words after it.
  [[nodiscard]] Completed attempt_through(Arguments launcher, const Arguments& arguments) const;
  [[nodiscard]] std::string output_of(Completed completed, const Arguments& arguments) const;

  std::filesystem::path directory_;
  Environment environment_;
};

}  // namespace kernel_gate
