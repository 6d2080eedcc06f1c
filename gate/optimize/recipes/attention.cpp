// softmax(q @ k.mT * scale, with a mask) @ v, in one expression or over several statements.
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <ranges>
#include <set>

#include "gate/optimize/code_text.hpp"
#include "gate/optimize/recipes/edits.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::optimize {
namespace {

using Factors = std::pair<const Syntax*, const Syntax*>;

std::optional<Factors> factors_of(const Syntax& node) {
  if (node.kind == "BinOp" && node.word == "MatMult") return Factors{&node.at("left"), &node.at("right")};
  const std::vector<const Syntax*> operands = node.operands();
  if ((node.callee() != "matmul" && node.callee() != "bmm") || operands.size() != 2) return std::nullopt;
  return Factors{operands[0], operands[1]};
}

std::string untransposed(const Syntax& node) {
  if (node.kind == "Attribute" && node.word == "mT") return std::string(node.at("value").text);
  if (const auto operands = node.operands(); node.callee() == "transpose" && operands.size() == 3) {
    if (std::set{operands[1]->text, operands[2]->text} == std::set<std::string_view>{"-1", "-2"})
      return std::string(operands[0]->text);
  }
  return node.as_operand() + ".mT";
}

/// `torch.ones(...).triu(1)`, however that is called.
bool hides_future(const Syntax& mask) {
  const std::vector<const Syntax*> operands = mask.operands();
  if (mask.callee() == "bool" && operands.size() == 1) return hides_future(*operands[0]);
  return mask.callee() == "triu" && operands.size() == 2 && operands[0]->callee() == "ones" &&
         operands[1]->text == "1";
}

class AttentionSearch {
 public:
  explicit AttentionSearch(std::vector<const Syntax*> block) : block_(std::move(block)) {}

  /// The call that could stand for this product.
  std::optional<std::string> match(const Syntax& product) {
    const auto outer = factors_of(product);
    const Syntax* weights = outer ? follow(outer->first) : nullptr;
    if (weights == nullptr || weights->callee() != "softmax" || weights->operands().size() != 2)
      return std::nullopt;
    const Syntax* scores = follow(weights->operands().front());
    while (const Syntax* inner = peel(*scores)) scores = follow(inner);
    const auto factors = factors_of(*scores);
    if (!factors) return std::nullopt;
    return fmt::format("torch.nn.functional.scaled_dot_product_attention({}, {}, {}{}, scale={})",
                       factors->first->text, untransposed(*factors->second), outer->second->text, mask_,
                       scale_.starts_with("1 * ") ? scale_.substr(4) : scale_);
  }

  /// The assignments that the match went through, and that nothing reads once `call` has replaced `product`.
  [[nodiscard]] std::vector<const Syntax*> unused(const Syntax& product, const std::string& call,
                                                  const HotFunction& hot) const {
    std::vector<const Syntax*> found;
    std::vector<Splice> splices{replacing(product, call)};
    for (const Syntax* each : block_ | std::views::reverse) {
      if (!followed_.contains(each)) continue;
      const std::string rest = spliced(hot.source.substr(0, hot.function.end()), splices).substr(each->end());
      if (is_read_first(rest, each->at("targets").word)) continue;
      found.push_back(each);
      splices.push_back(removing(*each, hot.source));
    }
    return found;
  }

 private:
  /// Before a line that only assigns to it.
  static bool is_read_first(const std::string& rest, const std::string& name) {
    for (const std::string& line : lines_of(rest)) {
      const std::string code = trim(line.substr(0, find_outside(line, 0, "#")));
      if (code.starts_with(name + " = ")) return mentions_name(code.substr(name.size()), name);
      if (mentions_name(code, name)) return true;
    }
    return false;
  }

  /// From a name to what the block last gave it, unless a branch, a loop or an op may have changed that.
  const Syntax* follow(const Syntax* node) {
    const auto changes_it = [&](const Syntax* part) {
      const bool is_in_place = part->is_stored || (part->kind == "Attribute" && part->word.ends_with('_'));
      return is_in_place && (part->text == node->text || part->at("value").text == node->text);
    };
    for (const Syntax* statement : block_ | std::views::reverse) {
      if (node->kind != "Name" || statement->end() > node->start ||
          std::ranges::none_of(statement->walk(), changes_it))
        continue;
      if (statement->kind != "Assign" || statement->at("targets").text != node->text) break;
      followed_.insert(statement);
      return follow(&statement->at("value"));
    }
    return node;
  }

  bool has_product(const Syntax& node) {
    return std::ranges::any_of(follow(&node)->walk(), [&](const Syntax* part) {
      return factors_of(*part) || (part->callee() == "masked_fill" && has_product(*part->operands().front()));
    });
  }

  /// Notes a scale or a mask, and gives the scores within it. Null for anything else.
  const Syntax* peel(const Syntax& scores) {
    const std::vector<const Syntax*> operands = scores.operands();
    if (scores.callee().starts_with("masked_fill") && operands.size() == 3 && mask_.empty()) {
      const bool is_causal = hides_future(*follow(operands[1]));
      mask_ = is_causal ? ", is_causal=True" : ", attn_mask=~" + operands[1]->as_operand();
      return operands[0];
    }
    if (scores.kind != "BinOp") return nullptr;
    const bool is_on_right = scores.word != "Div" && has_product(scores.at("right"));
    const Syntax& other = scores.at(is_on_right ? "left" : "right");
    if (scores.word == "Mult" || scores.word == "Div") {
      scale_ += (scores.word == "Div" ? " / " : " * ") + other.as_operand();
    } else if (scores.word == "Add" && mask_.empty() && scale_ == "1") {
      mask_ = fmt::format(", attn_mask={}", other.text);
    } else {
      return nullptr;
    }
    return &scores.at(is_on_right ? "right" : "left");
  }

  std::vector<const Syntax*> block_;
  std::set<const Syntax*> followed_;
  std::string mask_;
  std::string scale_ = "1";
};

std::vector<Splice> fuse_in_block(const std::vector<const Syntax*>& block, const HotFunction& hot) {
  std::vector<Splice> splices;
  for (const Syntax* statement : block) {
    for (const Syntax* product : statement->at("value").walk()) {
      AttentionSearch search(block);
      const auto call = search.match(*product);
      if (!call) continue;
      splices.push_back(replacing(*product, *call));
      for (const Syntax* unused : search.unused(*product, *call, hot))
        splices.push_back(removing(*unused, hot.source));
    }
  }
  return splices;
}

}  // namespace

std::vector<Splice> fuse_attention(const HotFunction& hot) {
  std::vector<Splice> splices;
  for (const Syntax* holder : hot.function.walk())
    std::ranges::move(fuse_in_block(holder->all("body"), hot), std::back_inserter(splices));
  return splices;
}

}  // namespace kernel_gate::optimize
