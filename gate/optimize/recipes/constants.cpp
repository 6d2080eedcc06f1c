// Tensors that depend on shapes alone, such as masks and positions, are made once for each shape.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "gate/optimize/recipes/edits.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::optimize {
namespace {

/// `x.shape[-1]`, `x.size(0)`, `len(x)`, `x.device`.
bool describes_tensor(const Syntax& node) {
  if (node.kind == "Subscript") return describes_tensor(node.at("value"));
  if (node.kind == "Attribute") return node.word == "shape" || node.word == "device" || node.word == "dtype";
  return node.callee() == "size" || node.callee() == "len";
}

/// It gives the same for the same arguments, and changes none of them.
bool is_pure(const std::string& function) {
  static const std::vector<std::string> names = split(
      "abs arange bfloat16 bool cat ceil clamp contiguous cos cumsum diag double exp expand eye flatten flip "
      "float floor "
      "full half hamming_window hann_window int linspace log logspace long masked_fill meshgrid ones outer "
      "permute pow "
      "reciprocal repeat repeat_interleave reshape rsqrt sin sqrt square stack sum tensor to transpose tril "
      "triu unsqueeze "
      "view where zeros",
      ' ');
  return std::ranges::count(names, function) > 0;
}

class Hoisting {
 public:
  explicit Hoisting(const HotFunction& hot) : hot_(hot), nodes_(hot.function.walk()) {
    for (const Syntax* node : nodes_) {
      for (const Syntax& child : node->children) parents_[&child] = node;
      if (node->is_stored || node->kind == "arg")
        ++stores_[std::string(node->kind == "arg" ? node->word : node->text)];
    }
  }

  std::vector<Splice> hoist() {
    for (const Syntax* statement : nodes_) {
      const Syntax& value = statement->at("value");
      if (statement->kind != "Assign" && statement->kind != "Return" && statement->kind != "AugAssign")
        continue;
      const Syntax& targets = statement->at("targets");
      const bool is_named = statement->kind == "Assign" && is_constant(value) && take_names(targets, value);
      hoist_within(value, is_named);
    }
    return std::move(splices_);
  }

 private:
  /// A tensor that is kept for the next call must not be written to, or handed out.
  [[nodiscard]] bool is_name_only_read(std::string_view name) const {
    const auto names_it = [&](const Syntax* node) { return node->text == name && !node->is_stored; };
    return std::ranges::all_of(nodes_,
                               [&](const Syntax* node) { return !names_it(node) || is_only_read(*node); });
  }

  /// Whether it, or a view of it, ends up as an operand of something that gives a new tensor.
  [[nodiscard]] bool is_only_read(const Syntax& use) const {
    const Syntax& parent = *parents_.at(&use);
    if (parent.is_stored || parent.callee().ends_with('_') || parent.word == "out") return false;
    if (parent.kind == "BinOp" || parent.kind == "Compare" || parent.kind == "UnaryOp" ||
        parent.kind == "AugAssign" || describes_tensor(parent) || use.field == "slice")
      return true;
    static const std::set<std::string> reading{
        "masked_fill", "where", "matmul", "einsum",   "arange", "ones",
        "zeros",       "full",  "eye",    "linspace", "cat",    "exp",
        "sin",         "cos",   "outer",  "linear",   "conv2d", "scaled_dot_product_attention"};
    if (reading.contains(parent.callee())) return true;
    const bool may_be_view = parent.kind == "Attribute" || parent.kind == "Subscript" ||
                             parent.kind == "keyword" || parent.kind == "Tuple" || parent.kind == "List" ||
                             use.field == "func" || parent.at("func").is_part_of_torch();
    return may_be_view && is_only_read(parent);
  }

  bool take_names(const Syntax& targets, const Syntax& value) {
    const auto names = targets.kind == "Tuple" ? targets.all("elts") : std::vector{&targets};
    const auto is_settled = [&](const Syntax* name) {
      return name->kind == "Name" && stores_[name->word] == 1 &&
             (describes_tensor(value) || is_name_only_read(name->text));
    };
    if (!std::ranges::all_of(names, is_settled)) return false;
    for (const Syntax* name : names) constants_.insert(name->word);
    return true;
  }

  [[nodiscard]] bool is_constant(const Syntax& node) const {
    static const std::set<std::string> plain{"Constant",  "BinOp", "UnaryOp", "Compare",
                                             "Subscript", "Slice", "Tuple",   "List",
                                             "Attribute", "Call",  "keyword"};
    if (describes_tensor(node) || node.is_part_of_torch()) return true;
    // A global in capitals is taken at its word.
    if (node.kind == "Name") {
      const bool is_in_capitals =
          std::ranges::none_of(node.word, [](unsigned char letter) { return std::islower(letter); });
      return constants_.contains(node.word) ||
             (!stores_.contains(node.word) &&
              (is_in_capitals || node.word == "math" || node.word == "float"));
    }
    return plain.contains(node.kind) && (node.kind != "Call" || is_pure(node.callee())) &&
           std::ranges::all_of(node.children, [&](const Syntax& child) { return is_constant(child); });
  }

  /// The parts that are taken from the function, and so become the key of the cache.
  void find_arguments(const Syntax& node, std::vector<const Syntax*>& found) const {
    if (describes_tensor(node) || (node.kind == "Name" && constants_.contains(node.word)))
      return found.push_back(&node);
    for (const Syntax& child : node.children) find_arguments(child, found);
  }

  /// `is_named` if it goes to a name that is only read.
  void hoist_within(const Syntax& node, bool is_named = false) {
    const auto makes_tensor = [](const Syntax* part) { return part->at("func").is_part_of_torch(); };
    if (node.kind == "Lambda" || node.kind.ends_with("Comp") || node.kind == "GeneratorExp") return;
    const bool is_value = node.kind == "Call" || node.kind == "BinOp" || node.kind == "Compare";
    if (is_value && is_constant(node) && std::ranges::any_of(node.walk(), makes_tensor) &&
        (is_named || is_only_read(node)))
      return hoist_node(node);
    for (const Syntax& child : node.children) hoist_within(child);
  }

  void hoist_node(const Syntax& node) {
    std::vector<const Syntax*> arguments;
    find_arguments(node, arguments);
    std::vector<std::string> parameters;
    std::vector<std::string_view> given;
    std::vector<Splice> renamings;
    for (const Syntax* argument : arguments) {
      const auto index = static_cast<std::size_t>(std::ranges::find(given, argument->text) - given.begin());
      if (index == given.size()) {
        const std::string name =
            argument->kind == "Name" || argument->kind == "Attribute" ? argument->word : "size";
        given.push_back(argument->text);
        parameters.push_back(std::ranges::count(parameters, name) > 0 ? fmt::format("{}_{}", name, index + 1)
                                                                      : name);
      }
      renamings.push_back({argument->start - node.start, argument->end() - node.start, parameters[index]});
    }
    const std::string name =
        fmt::format("_constant_of_line_{}", 1 + std::ranges::count(hot_.source.substr(0, node.start), '\n'));
    const std::string unique = ++uses_[name] > 1 ? fmt::format("{}_{}", name, uses_[name]) : name;
    splices_.push_back(
        inserting_before(hot_.outermost,
                         fmt::format("@functools.lru_cache(maxsize=16)\n@torch.inference_mode(False)\ndef "
                                     "{}({}):\n    return {}\n\n\n",
                                     unique, fmt::join(parameters, ", "), spliced(node.text, renamings)),
                         hot_.source));
    splices_.push_back(replacing(node, fmt::format("{}({})", unique, fmt::join(given, ", "))));
  }

  const HotFunction& hot_;
  std::vector<const Syntax*> nodes_;
  std::map<const Syntax*, const Syntax*> parents_;
  std::map<std::string, int> stores_;
  std::map<std::string, int> uses_;
  std::set<std::string> constants_;
  std::vector<Splice> splices_;
};

}  // namespace

std::vector<Splice> hoist_constants(const HotFunction& hot) {
  return Hoisting(hot).hoist();
}

}  // namespace kernel_gate::optimize
