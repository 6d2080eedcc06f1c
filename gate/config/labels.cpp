#include "gate/config/labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "gate/config/keys.hpp"
#include "gate/config/scalars.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

// A GPU that is sold with 24 GB reports a little less.
constexpr double usable_share_of_memory = 0.9;

/// "9.0", "9", "sm_90" or ">= 8.6".
double read_capability(const Node& node) {
  static const std::regex forms(R"((?:>= *)?(?:sm_?(\d{2,3})[af]?|(\d\d?(?:\.\d)?))\+?)");
  const std::string text = lower_case(node.scalar("9.0")).substr(0, 80);
  std::smatch parts;
  if (!std::regex_match(text, parts, forms))
    node.refuse(fmt::format("'{}' is no compute capability. Write it as in 9.0 or sm_90.", text));
  constexpr double least_without_dot = 30;
  const double number = std::stod(parts[parts[1].matched ? 1 : 2]);
  return parts[1].matched || number >= least_without_dot ? number / 10 : number;
}

std::vector<std::string> read_models(const Node& node) {
  std::vector<std::string> models;
  for (const Node& item : node.items()) {
    for (const std::string& model : split(item.scalar("H100"), ',')) models.push_back(trim(model));
  }
  return models;
}

/// By whole words, so that an A100 is no A10.
bool is_named_in(const std::string& name, const std::vector<std::string>& names) {
  const auto words_of = [](const std::string& text) {
    std::string plain = lower_case(text);
    std::ranges::replace_if(
        plain, [](unsigned char letter) { return letter < 0x80 && std::isalnum(letter) == 0; }, ' ');
    return fmt::format(" {} ", fmt::join(split(plain, ' '), " "));
  };
  return std::ranges::any_of(
      names, [&](const std::string& each) { return mentions(words_of(each), words_of(name)); });
}

}  // namespace

Labels Labels::completed_by(const Labels& other) const {
  Labels whole{gpus.empty() ? other.gpus : gpus, memory_bytes == 0 ? other.memory_bytes : memory_bytes,
               capability == 0 ? other.capability : capability, tags};
  whole.tags.insert(whole.tags.end(), other.tags.begin(), other.tags.end());
  return whole;
}

Labels read_labels(const Node& node) {
  Labels labels;
  const auto read_tags = words_into(labels.tags, "h100", text_like("h100"));
  if (node.kind == Node::Kind::scalar || node.kind == Node::Kind::list) {
    read_tags(node);
    return labels;
  }
  read_map(node,
           {{"gpu", into(labels.gpus, read_models)},
            {"memory", into(labels.memory_bytes, read_size)},
            {"compute_capability", into(labels.capability, read_capability)},
            {"tags", read_tags}},
           "gpu: H100");
  return labels;
}

std::optional<std::string> find_unmet(const Labels& needs, const Labels& offered, Unsaid unsaid) {
  const auto counts = [&](bool is_said) { return is_said || unsaid == Unsaid::is_absent; };
  const auto is_offered = [&](const std::string& model) { return is_named_in(model, offered.gpus); };
  if (!needs.gpus.empty() && counts(!offered.gpus.empty()) && std::ranges::none_of(needs.gpus, is_offered))
    return fmt::format("the GPU {}", fmt::join(needs.gpus, " or "));
  if (counts(offered.memory_bytes > 0) &&
      static_cast<double>(offered.memory_bytes) <
          usable_share_of_memory * static_cast<double>(needs.memory_bytes))
    return fmt::format("{:.0f} GB of GPU memory", static_cast<double>(needs.memory_bytes) / 1e9);
  if (counts(offered.capability > 0) && offered.capability < needs.capability)
    return fmt::format("compute capability {:.1f}", needs.capability);
  for (const std::string& tag : needs.tags) {
    if (counts(!offered.gpus.empty() || !offered.tags.empty()) && !is_offered(tag) &&
        !is_named_in(tag, offered.tags))
      return fmt::format("the label `{}`", tag);
  }
  return std::nullopt;
}

}  // namespace kernel_gate
