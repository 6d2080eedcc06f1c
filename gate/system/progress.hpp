#pragma once

#include <string>

namespace kernel_gate {

/// Hears what a run is doing. Calls come one at a time.
class Progress {
 public:
  virtual ~Progress() = default;
  /// A new stage, worth a line in a log.
  virtual void stage(const std::string& text) = 0;
  /// The latest news within it, soon replaced.
  virtual void update(const std::string& text) = 0;
  /// A result within it, worth a line of its own.
  virtual void announce(const std::string& text) { update(text); }
};

/// One stage of `outer`, which keeps its own stages out of the log.
class Stage final : public Progress {
 public:
  Stage(Progress& outer, const std::string& text) : outer_(outer) { outer.stage(text); }

  void stage(const std::string& text) override { outer_.update(text); }
  void update(const std::string& text) override { outer_.update(text); }
  /// Lets a temporary be passed on.
  Progress& operator*() { return *this; }

 private:
  Progress& outer_;
};

}  // namespace kernel_gate
