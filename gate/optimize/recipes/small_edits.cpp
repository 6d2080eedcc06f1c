#include <fmt/format.h>

#include <algorithm>

#include "gate/optimize/recipes/edits.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::optimize {
namespace {

bool only_waits(const Syntax& statement) {
  const std::string_view function = statement.at("value").at("func").text;
  return statement.kind == "Expr" &&
         (function == "torch.cuda.synchronize" || function == "torch.cuda.empty_cache");
}

/// A tensor without axes can stand for the number in arithmetic.
void keep_on_device(const Syntax& number, std::vector<Splice>& splices) {
  if (number.callee() == "item" && number.operands().size() == 1)
    splices.push_back(replacing(number, number.operands().front()->as_operand() + ".detach()"));
}

}  // namespace

std::vector<Splice> remove_synchronisations(const HotFunction& hot) {
  const std::string code = lower_case(hot.function.text);
  const bool may_need_waits = std::ranges::any_of(std::array{"non_blocking", "stream", "event", "time"},
                                                  [&](const char* word) { return mentions(code, word); });
  std::vector<Splice> splices;
  for (const Syntax* node : hot.function.walk()) {
    for (const Syntax& child : node->children) {
      if (only_waits(child) && !may_need_waits)
        splices.push_back(node->all(child.field).size() == 1 ? replacing(child, "pass")
                                                             : removing(child, hot.source));
      if (node->kind == "BinOp" || (node->kind == "Assign" && node->at("targets").kind == "Name"))
        keep_on_device(child, splices);
    }
  }
  return splices;
}

std::vector<Splice> put_channels_last(const HotFunction& hot, bool has_volumes) {
  const std::string format = has_volumes ? "torch.channels_last_3d" : "torch.channels_last";
  // A convolution converts its input to the layout of its weights, and all that follows keeps that.
  for (const Syntax* member : hot.outermost.all("body")) {
    if (member->kind != "FunctionDef" || member->word != "__init__" || hot.function.word != "forward")
      continue;
    return {inserting_after(*member->all("body").back(),
                            fmt::format("torch.nn.utils.convert_conv{}d_weight_memory_format(self, {})\n",
                                        has_volumes ? 3 : 2, format),
                            hot.source)};
  }
  const std::vector<const Syntax*> parameters = hot.function.at("args").all("args");
  std::vector<Splice> splices;
  for (const Syntax* call : hot.function.walk()) {
    const auto is_called = [&](const Syntax* parameter) { return parameter->word == call->at("func").text; };
    const Syntax& input = call->at("args");
    if (call->kind == "Call" && !input.kind.empty() &&
        (call->callee().starts_with("conv") || std::ranges::any_of(parameters, is_called)))
      splices.push_back(
          replacing(input, fmt::format("{}.contiguous(memory_format={})", input.as_operand(), format)));
  }
  return splices;
}

}  // namespace kernel_gate::optimize
