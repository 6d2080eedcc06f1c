#pragma once

#include <algorithm>

#include "gate/dashboard/api_json.hpp"

// What the API's operations share.
namespace kernel_gate::dashboard::api {

inline constexpr std::size_t usual_limit = 50;
inline constexpr const char* json_type = "application/json";

inline Response answer(const Json& json, int status = 200) {
  return {status, json_type, json_writing::as_text(json, -1)};
}

/// One page of records that are in the order of their ids.
template <typename Record, typename IdOf, typename Write>
Response answer_by_id(const Call& call, const char* name, const std::vector<Record>& records, IdOf id_of,
                      Write write) {
  const store::Page page = call.page(usual_limit);
  auto next = std::ranges::upper_bound(records, page.before.value_or(store::Position{}).run, {}, id_of);
  Json list = Json::array();
  for (; next != records.end() && list.size() < page.limit; ++next) list.push_back(write(*next));
  return answer(
      {{name, std::move(list)},
       {"next", next == records.end() ? Json() : Json(as_cursor({0, std::invoke(id_of, *(next - 1))}))}});
}

/// A page that the store has given, the newest first.
template <typename Record, typename Write>
Response answer_by_time(const char* name, const std::vector<Record>& records, const store::Page& page,
                        Write write) {
  Json list = Json::array();
  for (const Record& record : records) list.push_back(write(record));
  return answer({{name, std::move(list)}, {"next", json_writing::or_null(cursor_after(records, page))}});
}

}  // namespace kernel_gate::dashboard::api
