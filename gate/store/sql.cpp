#include "gate/store/sql.hpp"

namespace kernel_gate::store::sql {

std::int64_t Rows::whole() {
  const Value read = value();
  const auto* number = std::get_if<std::int64_t>(&read.held);
  return number == nullptr ? 0 : *number;
}

double Rows::number() {
  const Value read = value();
  const auto* number = std::get_if<double>(&read.held);
  return number == nullptr ? 0 : *number;
}

std::string Rows::text() {
  const Value read = value();
  if (const auto* blob = std::get_if<Blob>(&read.held)) return std::string(blob->bytes);
  const auto* text = std::get_if<std::string_view>(&read.held);
  return text == nullptr ? "" : std::string(*text);
}

bool Rows::skip_null() {
  const bool is_null = std::holds_alternative<std::monostate>(at(column_).held);
  if (is_null) ++column_;
  return is_null;
}

std::optional<std::int64_t> Connection::find(const std::string& sql, const Values& values) {
  return first(
      +[](Rows& row) { return row.whole(); }, sql, values);
}

}  // namespace kernel_gate::store::sql
