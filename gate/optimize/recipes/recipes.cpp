#include "gate/optimize/recipes/recipes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "gate/optimize/markers.hpp"
#include "gate/optimize/recipes/edits.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::optimize {
namespace {

constexpr const char* replaying = R"(def _replayed(function):
    """As a CUDA graph, whose next replay would overwrite a result that was not copied."""
    compiled = torch.compile(function, dynamic=False, mode="reduce-overhead")

    @functools.wraps(function)
    def call(*args, **kwargs):
        return torch.utils._pytree.tree_map_only(torch.Tensor, torch.clone, compiled(*args, **kwargs))

    return call


)";

constexpr std::string_view splitting_module =
#include "split_products.py.inc"
    ;
constexpr std::string_view splitting_decorator = "_with_split_products";

/// What new code may need, by a text that shows it.
constexpr std::array<std::pair<const char*, const char*>, 5> imports_by_use{{
    {"@triton.jit", "import triton.language as tl"},
    {"@triton.jit", "import triton"},
    {"torch.", "import torch"},
    {"@triton.jit", "from typing import Any"},
    {"functools.", "import functools"},
}};

std::size_t line_at(std::string_view source, std::size_t offset) {
  return static_cast<std::size_t>(std::ranges::count(source.substr(0, offset), '\n'));
}

/// A function itself, or a class's `forward`. Null if that is missing, or has a decorator of the user's.
const Syntax* function_to_compile(const Syntax& definition) {
  const auto is_ours = [](const Syntax* decorator) { return decorator->text == splitting_decorator; };
  for (const Syntax* each :
       definition.kind == "ClassDef" ? definition.all("body") : std::vector{&definition}) {
    if (each->kind == "FunctionDef" && (each == &definition || each->word == "forward"))
      return std::ranges::all_of(each->all("decorator_list"), is_ours) ? each : nullptr;
  }
  return nullptr;
}

double seconds_within(const Syntax& definition, std::string_view source, const std::string& file,
                      const ProfileRun& run) {
  const std::size_t first = line_at(source, definition.start);
  const std::size_t last = line_at(source, definition.end());
  double seconds = 0;
  for (const Profile& profile : run.profiles) {
    for (const ProfiledOp& entry : profile.ops) {
      const auto line = static_cast<std::size_t>(entry.op.source.line) - 1;
      if (entry.op.source.file == file && first <= line && line <= last) seconds += entry.op.seconds;
    }
  }
  return seconds;
}

/// Of the time of all ops.
double share_of_ops(const Profile& profile, const auto& counts) {
  double all = 0;
  double counted = 0;
  for (const ProfiledOp& entry : profile.ops) {
    all += entry.op.seconds;
    counted += counts(entry.op) ? entry.op.seconds : 0;
  }
  return all > 0 ? counted / all : 0;
}

/// Of its first operand, as in "[8, 3, 224, 224], ...".
std::ptrdiff_t count_axes(const Op& op) {
  return 1 + std::ranges::count(op.shapes.substr(0, op.shapes.find(']')), ',');
}

bool is_convolution(const Op& op, std::ptrdiff_t axes) {
  return (mentions(op.name, "conv") && !mentions(op.name, "convert")) && count_axes(op) == axes;
}

Recipes find_evidence(const Profile& profile) {
  constexpr double least_share = 0.05;
  const auto has = [&](const auto& counts) { return share_of_ops(profile, counts) > least_share; };
  Recipes found{Recipe::hoisted_constants, Recipe::compiled};
  if (std::ranges::any_of(profile.ops,
                          [](const ProfiledOp& each) { return mentions(each.op.name, "softmax"); }))
    found.insert(Recipe::fused_attention);
  if (has([](const Op& op) { return is_convolution(op, 4) || is_convolution(op, 5); }))
    found.insert(Recipe::channels_last);
  if (!profile.device) return found;
  found.insert(Recipe::no_synchronisations);
  if (has([](const Op& op) { return is_convolution(op, count_axes(op)); }))
    found.insert(Recipe::tuned_convolutions);
  if (!has([](const Op& op) { return op.name.ends_with("mm"); })) return found;
  // It takes minutes, and its own kernels beat the library's only on tensor cores.
  if (profile.configuration.dtype.ends_with("16")) found.insert(Recipe::autotuned);
  if (profile.configuration.dtype == "float32") found.insert(Recipe::split_products);
  return found;
}

/// With the file's first import that may change, or else just before the first new code.
void import_if_missing(const char* use, const std::string& statement, const SyntaxTree& tree,
                       const std::vector<bool>& is_free, std::vector<Splice>& splices) {
  std::size_t first_use = std::string::npos;
  for (const Splice& splice : splices) {
    if (mentions(splice.text, use)) first_use = std::min(first_use, splice.start);
  }
  if (first_use == std::string::npos) return;
  const auto& statements = tree.root.children;
  const auto provides = [&](const Syntax& each) { return each.text == statement && each.start < first_use; };
  if (std::ranges::any_of(statements, provides)) return;
  const auto place = std::ranges::find_if(statements, [&](const Syntax& each) {
    const bool is_import = each.kind.starts_with("Import") && !mentions(each.text, "__future__");
    return each.end() >= first_use || (is_import && is_free[line_at(*tree.source, each.start)]);
  });
  splices.insert(splices.begin(), inserting_before(*place, statement + "\n", *tree.source));
}

std::vector<Splice> edit_entry(Recipe recipe, const HotFunction& entry) {
  const auto above = [&](const Syntax& statement, const std::string& lines) {
    return inserting_before(statement, lines, entry.source);
  };
  if (recipe == Recipe::tuned_convolutions)
    return {above(entry.outermost, "torch.backends.cudnn.benchmark = True\n\n\n")};
  if (recipe == Recipe::split_products && !mentions(entry.source, splitting_decorator)) {
    const std::string_view definitions = splitting_module.substr(splitting_module.find("@triton.jit"));
    return {above(entry.outermost, fmt::format("{}\n\n", definitions)),
            above(entry.function, fmt::format("@{}\n", splitting_decorator))};
  }
  if (recipe == Recipe::cuda_graphs)
    return {above(entry.outermost, replaying), above(entry.function, "@_replayed\n")};
  if (recipe == Recipe::autotuned)
    return {above(entry.function, "@torch.compile(dynamic=False, mode=\"max-autotune-no-cudagraphs\")\n")};
  if (recipe == Recipe::compiled) return {above(entry.function, "@torch.compile(dynamic=False)\n")};
  return {};
}

std::vector<Splice> edit_function(Recipe recipe, const HotFunction& hot, bool has_volumes) {
  if (recipe == Recipe::fused_attention) return fuse_attention(hot);
  if (recipe == Recipe::no_synchronisations) return remove_synchronisations(hot);
  if (recipe == Recipe::hoisted_constants) return hoist_constants(hot);
  return recipe == Recipe::channels_last ? put_channels_last(hot, has_volumes) : std::vector<Splice>{};
}

}  // namespace

bool is_bound_by_host(const ProfileRun& run) {
  return !run.profiles.empty() && std::ranges::all_of(run.profiles, [](const Profile& profile) {
    return profile.device && profile.idle_seconds() > profile.device->busy_seconds;
  });
}

Cookbook::Cookbook(PythonParser& parser, std::string source, std::string file, const ProfileRun& run)
    : parser_(parser), source_(std::move(source)), file_(std::move(file)) {
  const SyntaxTree tree = parser.parse(source_);
  const std::vector<bool> is_free = changeable_lines(lines_of(source_), file_);
  double most = 0;
  for (const Syntax& definition : tree.root.children) {
    const double seconds = definition.word.empty() ? 0 : seconds_within(definition, source_, file_, run);
    if (seconds > 0) timed_.insert(definition.word);
    const Syntax* function = function_to_compile(definition);
    if (function == nullptr || !is_free[line_at(source_, function->start)]) continue;
    // These call all the rest.
    const double weight = definition.word == "run" || definition.word == "Model" ? HUGE_VAL : seconds;
    if (weight > most || (definition.word == "ModelNew")) entry_ = definition.word;
    most = std::max(most, weight);
  }
  if (timed_.empty() || !mentions(source_, "torch")) return;

  for (const Profile& profile : run.profiles) {
    suggested_.merge(find_evidence(profile));
    has_volumes_ =
        has_volumes_ || share_of_ops(profile, [](const Op& op) { return is_convolution(op, 5); }) > 0;
  }
  if (is_bound_by_host(run)) {
    suggested_.insert(Recipe::cuda_graphs);
    suggested_.erase(Recipe::split_products);
  }
  std::erase_if(suggested_, [&](Recipe recipe) { return apply(recipe, source_) == source_; });
}

std::string Cookbook::rewrite(const Recipes& recipes) const {
  std::string source = source_;
  for (const Recipe recipe : recipes) source = apply(recipe, source);
  return source;
}

std::string Cookbook::apply(Recipe recipe, const std::string& source) const {
  const SyntaxTree tree = parser_.parse(source);
  std::vector<Splice> splices;
  const auto add = [&](std::vector<Splice> more) { std::ranges::move(more, std::back_inserter(splices)); };
  for (const Syntax& definition : tree.root.children) {
    const Syntax* entry = definition.word == entry_ ? function_to_compile(definition) : nullptr;
    if (entry != nullptr) add(edit_entry(recipe, {*entry, definition, source}));
    if (entry == nullptr && !timed_.contains(definition.word)) continue;
    for (const Syntax* each :
         definition.kind == "ClassDef" ? definition.all("body") : std::vector{&definition}) {
      if (each->kind == "FunctionDef" && each->word != "__init__")
        add(edit_function(recipe, {*each, definition, source}, has_volumes_));
    }
  }
  const std::vector<bool> is_free = changeable_lines(lines_of(source), file_);
  for (const auto& [use, statement] : imports_by_use)
    import_if_missing(use, statement, tree, is_free, splices);
  const auto is_allowed = [&](const Splice& splice) {
    const std::size_t last = line_at(source, std::max(splice.start + 1, splice.end) - 1);
    return is_free[std::min(last, is_free.size() - 1)];
  };
  return std::ranges::all_of(splices, is_allowed) ? spliced(source, std::move(splices)) : source;
}

}  // namespace kernel_gate::optimize
