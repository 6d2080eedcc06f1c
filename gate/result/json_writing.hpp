#pragma once

#include <nlohmann/json.hpp>

#include "gate/result/optimization.hpp"

// What this folder's writers share.
namespace kernel_gate::json_writing {

using Json = nlohmann::ordered_json;

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <typename T>
Json or_null(const std::optional<T>& value, Json (*write)(const T&)) {
  return value ? write(*value) : Json();
}

template <typename T>
Json list_of(const std::vector<T>& values, Json (*write)(const T&)) {
  Json list = Json::array();
  for (const T& value : values) list.push_back(write(value));
  return list;
}

/// The row's key and axes, then `fields`.
Json write_configuration(const Configuration& row, const Json& fields);
Json write_revision(const Revision& revision);
Json write_machine(const Machine& machine);
Json write_report(const Report& report);
Json write_speedup(const Speedup& speedup);

/// Adds the row's `ops`, and its `kernels` and `profile` if it has them.
void add_explanation(Json& json, const Row& row);

/// `indent` is -1 for a single line.
std::string as_text(const Json& json, int indent = 1);

}  // namespace kernel_gate::json_writing
