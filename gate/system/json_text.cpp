#include "gate/system/json_text.hpp"

#include <nlohmann/json.hpp>

namespace kernel_gate {

using Json = nlohmann::json;

JsonText::JsonText(std::string_view text)
    : value_(std::make_shared<Json>(Json::parse(text, nullptr, false))) {}

JsonText JsonText::part(const Json& value) const {
  JsonText inner;
  inner.value_ = {value_, &value};
  return inner;
}

JsonText JsonText::operator[](const char* key) const {
  return is_object() && value_->contains(key) ? part(value_->at(key)) : JsonText();
}

bool JsonText::is_object() const {
  return value_ && value_->is_object();
}

bool JsonText::is_list() const {
  return value_ && value_->is_array();
}

bool JsonText::is_true() const {
  return value_ && value_->is_boolean() && value_->get<bool>();
}

std::string JsonText::text() const {
  return value_ && value_->is_string() ? value_->get<std::string>() : "";
}

std::int64_t JsonText::whole() const {
  return value_ && value_->is_number_integer() ? value_->get<std::int64_t>() : 0;
}

std::vector<JsonText> JsonText::items() const {
  std::vector<JsonText> found;
  if (!is_list()) return found;
  for (const Json& item : *value_) found.push_back(part(item));
  return found;
}

std::vector<std::string> JsonText::values() const {
  std::vector<std::string> found;
  if (!is_object()) return found;
  for (const Json& item : *value_) found.push_back(item.is_string() ? item.get<std::string>() : item.dump());
  return found;
}

std::string json_string(const std::string& text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace kernel_gate
