#include "gate/config/scalars.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "gate/config/runtimes.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

template <typename Number>
std::optional<Number> parse_whole_text(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number)) return std::nullopt;
  return number;
}

struct Quantity {
  double number = 0;
  std::string unit;
};

[[noreturn]] void refuse_value(const Node& node, std::string_view example) {
  node.refuse(fmt::format("'{}' cannot be '{}'. Write a value such as {}.", node.key, node.text.substr(0, 80),
                          example));
}

Quantity read_quantity(const Node& node, std::string_view example) {
  std::string text = lower_case(node.scalar(example));
  if (text.starts_with("±")) text.erase(0, std::string_view("±").size());
  const auto digits_end = text.find_last_of("0123456789.") + 1;
  std::string digits = trim(text.substr(0, digits_end));
  // A decimal comma, unless it may be separating thousands.
  const auto comma = digits.find(',');
  if (comma != std::string::npos && (digits.size() - comma != 4 || digits.starts_with("0,")))
    digits[comma] = '.';
  const auto number = parse_whole_text<double>(digits);
  if (!number || *number < 0) refuse_value(node, example);
  return {*number, trim(text.substr(digits_end))};
}

double read_fraction(const Node& node, std::string_view example) {
  const auto [number, unit] = read_quantity(node, example);
  if (!unit.empty() && unit != "%") refuse_value(node, example);
  return unit.empty() ? number : number / 100;
}

using Aliases = std::map<std::string, std::string>;

std::size_t read_aliased(Node node, const std::vector<std::string_view>& names, const Aliases& aliases) {
  const auto alias = aliases.find(canonical_name(node.scalar(names.front())));
  if (alias != aliases.end()) node.text = alias->second;
  return read_choice(node, names);
}

nlohmann::json to_json(const Node& node) {
  if (node.kind == Node::Kind::empty) return nullptr;
  if (node.kind != Node::Kind::scalar) {
    auto json = node.kind == Node::Kind::map ? nlohmann::json::object() : nlohmann::json::array();
    for (const Node& child : node.children)
      (json.is_object() ? json[child.key] : json[json.size()]) = to_json(child);
    return json;
  }
  if (node.quoted) return node.text;
  const std::string word = lower_case(node.text);
  if (word == "true" || word == "yes") return true;
  if (word == "false" || word == "no") return false;
  if (const auto whole = parse_whole_text<std::int64_t>(replace_all(word, "_", ""));
      whole && word[0] != '_') {
    return *whole;
  }
  if (const auto real = parse_whole_text<double>(word)) return *real;
  return node.text;
}

}  // namespace

double read_percentage(const Node& node) {
  const double fraction = read_fraction(node, "2%");
  if (fraction > 0.2 && node.text.find('%') == std::string::npos) {
    node.refuse(fmt::format(
        "'{0}: {1}' is ambiguous. Write '{1}%' for {1} percent, or '{2:.6g}%' if it is a fraction.", node.key,
        fraction, fraction * 100));
  }
  if (fraction <= 0 || fraction > 100)
    node.refuse(fmt::format("'{}' must be above 0% and at most 10000%.", node.key));
  return fraction;
}

double read_probability(const Node& node) {
  const double probability = read_fraction(node, "0.95");
  if (probability <= 0.5 || probability > 0.99999) {
    node.refuse(fmt::format("'{}' must be above 0.5 and at most 0.99999. Write 0.95 or 95%.", node.key));
  }
  return probability;
}

double read_duration(const Node& node) {
  static const std::map<std::string, double> seconds_in{
      {"", 1},        {"ms", 1e-3},    {"s", 1},    {"sec", 1},     {"secs", 1},
      {"second", 1},  {"seconds", 1},  {"m", 60},   {"min", 60},    {"mins", 60},
      {"minute", 60}, {"minutes", 60}, {"h", 3600}, {"hour", 3600}, {"hours", 3600}};
  constexpr std::string_view example = "90s or 5m";
  const auto [number, unit] = read_quantity(node, example);
  const auto factor = seconds_in.find(unit);
  if (factor == seconds_in.end()) refuse_value(node, example);
  const double seconds = number * factor->second;
  if (seconds <= 0 || seconds > 48 * 3600)
    node.refuse(fmt::format("'{}' must be above 0s and at most 48h.", node.key));
  return seconds;
}

std::uintmax_t read_size(const Node& node) {
  static const std::map<std::string, double> bytes_in{
      {"b", 1},        {"kb", 1e3},     {"mb", 1e6},     {"gb", 1e9},   {"tb", 1e12},  {"kib", 0x1p10},
      {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}, {"k", 0x1p10}, {"m", 0x1p20}, {"g", 0x1p30}};
  constexpr std::string_view example = "500 MB or 4 GiB";
  const auto [number, unit] = read_quantity(node, example);
  const auto factor = bytes_in.find(unit);
  if (factor == bytes_in.end() || number * factor->second < 1 || number * factor->second > 0x1p50)
    refuse_value(node, example);
  return static_cast<std::uintmax_t>(number * factor->second);
}

double read_price(const Node& node) {
  Node bare = node;
  for (const char* sign : {"$", "€", "£", "/hour", "/hr", "/h"}) bare.text = replace_all(bare.text, sign, "");
  const auto [number, unit] = read_quantity(bare, "2.50");
  if (!unit.empty() || number <= 0 || number > 1e9) refuse_value(node, "2.50");
  return number;
}

double read_tolerance(const Node& node) {
  return read_fraction(node, "1e-3");
}

std::int64_t read_count(const Node& node, std::int64_t most) {
  const std::string text = node.scalar("8");
  const auto number = parse_whole_text<double>(replace_all(text, "_", ""));
  // "1,024" arrives as "1" and "024", and "1.000" may mean a thousand.
  if (number && ((text.size() > 1 && text[0] == '0') || text.ends_with(".000"))) {
    node.refuse(fmt::format("'{}' in '{}' is ambiguous. Write whole numbers without separators, as in 1024.",
                            text, node.key));
  }
  if (!number || *number != std::floor(*number) || *number < 1 || *number > static_cast<double>(most)) {
    node.refuse(
        fmt::format("'{}' takes whole numbers from 1 to {}, not '{}'.", node.key, most, text.substr(0, 80)));
  }
  return static_cast<std::int64_t>(*number);
}

bool read_switch(const Node& node) {
  return read_aliased(node, {"true", "false"},
                      {{"yes", "true"}, {"on", "true"}, {"no", "false"}, {"off", "false"}}) == 0;
}

std::string read_dtype(const Node& node) {
  const std::vector<std::string_view> names{"float32", "float16", "bfloat16", "float64"};
  Node bare = node;
  bare.text = replace_all(lower_case(node.text), "torch.", "");
  const Aliases aliases{{"fp32", "float32"}, {"f32", "float32"},   {"float", "float32"}, {"fp16", "float16"},
                        {"f16", "float16"},  {"half", "float16"},  {"bf16", "bfloat16"}, {"fp64", "float64"},
                        {"f64", "float64"},  {"double", "float64"}};
  return std::string(names[read_aliased(bare, names, aliases)]);
}

std::string read_runtime(const Node& node) {
  const std::vector<std::string_view> names = runtime_names();
  const Aliases aliases{
      {"eager", "pytorch_eager"}, {"pytorch", "pytorch_eager"}, {"torch.compile", "torch_compile"},
      {"onnx", "onnxruntime"},    {"ort", "onnxruntime"},       {"trt", "tensorrt"}};
  return std::string(names[read_aliased(node, names, aliases)]);
}

Device read_device(const Node& node) {
  return static_cast<Device>(
      read_aliased(node, {Names<Device>::all.begin(), Names<Device>::all.end()}, {{"gpu", "cuda"}}));
}

std::string read_repository_path(const Node& node) {
  const std::filesystem::path typed = replace_all(node.scalar("kernels/attention.py"), "\\", "/");
  const std::filesystem::path path = typed.lexically_normal();
  if (path.is_absolute() || *path.begin() == "..") {
    node.refuse(
        fmt::format("'{}' must be inside the repository. Write it relative to the root.", typed.string()));
  }
  return path.has_filename() ? path.string() : path.parent_path().string();
}

std::size_t read_choice(const Node& node, const std::vector<std::string_view>& names) {
  const std::string text = node.scalar(names.front());
  const auto found = std::ranges::find(names, canonical_name(text));
  if (found == names.end()) {
    node.refuse(fmt::format("'{}' cannot be '{}'. {}", node.key, text.substr(0, 80), suggest(text, names)));
  }
  return static_cast<std::size_t>(found - names.begin());
}

std::string read_arguments(const Node& node) {
  if (node.kind == Node::Kind::empty) return "{}";
  if (node.kind != Node::Kind::map) {
    node.refuse(
        fmt::format("case '{0}' needs arguments by name, as in '{0}: {{sequence_length: 512}}'.", node.key));
  }
  return to_json(node).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string with_earlier_values(const std::string& arguments, const std::string& earlier) {
  auto merged = nlohmann::json::parse(arguments);
  const auto values = nlohmann::json::parse(earlier);
  for (const auto& [name, value] : values.items()) {
    if (merged.contains(name)) merged[name] = value;
  }
  return merged.dump();
}

}  // namespace kernel_gate
