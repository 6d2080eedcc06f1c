#include "gate/worker/value_messages.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace kernel_gate {

using Json = nlohmann::json;

void read_entries(const Json& entries, std::vector<Value>& values) {
  for (const Json& entry : entries) {
    Value& value = values.emplace_back();
    entry.at("path").get_to(value.path);
    entry.at("dtype").get_to(value.dtype);
    value.storage = from_name<Storage>(entry.at("storage").get<std::string>()).value();
    entry.at("shape").get_to(value.shape);
    entry.at("offset").get_to(value.offset);
    entry.at("held").get_to(value.held);
    entry.at("is_structured").get_to(value.is_structured);
    value.digest = entry.value("digest", "");
    entry.at("is_array").get_to(value.is_array);
    entry.at("is_state").get_to(value.is_state);
    entry.at("is_weight").get_to(value.is_weight);
    if (!value.is_array) continue;
    entry.at("is_writable").get_to(value.is_writable);
    entry.at("takes_pattern").get_to(value.takes_pattern);
    entry.at("subclass").get_to(value.subclass);
    entry.at("layout").get_to(value.layout);
  }
}

Json write_entries(const Values& values) {
  Json entries = Json::array();
  for (const Value& value : values.all()) {
    entries.push_back({{"path", value.path},
                       {"storage", name_of(value.storage)},
                       {"offset", value.offset},
                       {"bytes", value.bytes.size()}});
    if (!value.is_pattern()) continue;
    entries.back()["pattern"] = {{"seed", value.variation ? Json(value.variation->seed) : Json()},
                                 {"turn", value.variation.value_or(Variation{}).turn},
                                 {"spread", value.variation.value_or(Variation{}).spread}};
  }
  return entries;
}

std::optional<Storage> read_autocast(const Json& dtypes) {
  for (const Storage dtype : {Storage::bfloat16, Storage::float16}) {
    if (std::ranges::count(dtypes, Json(name_of(dtype))) > 0) return dtype;
  }
  return std::nullopt;
}

}  // namespace kernel_gate
