#pragma once

#include <functional>

#include "gate/system/json.hpp"

namespace kernel_gate::optimize {

/// Gives each JSON object in a body of server-sent events, once and as soon as its line is whole.
class EventReader {
 public:
  /// `body` is all that has come so far.
  void read(std::string_view body, const std::function<void(const nlohmann::json&)>& take);

 private:
  std::size_t done_ = 0;
};

/// Whether the text ends with many copies of one passage, as a weak model's does until it is stopped.
bool is_going_in_circles(std::string_view text);

}  // namespace kernel_gate::optimize
