#include "gate/profile/sites.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

constexpr std::size_t many_shapes = 8;
constexpr double least_turns_of_loop = 8;
constexpr double wide_ratio = 4;

void add_work(std::vector<DeviceWork>& all, const DeviceWork& work) {
  auto sum = std::ranges::find(all, work.name, &DeviceWork::name);
  if (sum == all.end()) sum = all.insert(sum, {work.name});
  sum->calls += work.calls;
  sum->seconds += work.seconds;
}

void describe_forms(Site& site, const Sites& parts, const std::string& row_dtype) {
  std::map<const OpForm*, Site::Use> uses;
  for (const Site* part : parts) {
    for (const Site::Use& use : part->uses) {
      Site::Use& sum =
          uses.try_emplace(use.form, Site::Use{.work = use.work, .form = use.form}).first->second;
      sum.calls += use.calls;
      sum.seconds += use.seconds;
    }
  }
  if (uses.empty()) return;
  std::set<std::string> shapes;
  for (const auto& [form, use] : uses) {
    site.uses.push_back(use);
    shapes.insert(describe_operands(*form));
  }
  const OpForm& main = *std::ranges::max_element(site.uses, {}, &Site::Use::seconds)->form;
  site.facts = facts_of(main, row_dtype);
  if (shapes.size() >= many_shapes) site.facts.insert("many_shapes");
  site.op.shapes =
      describe_operands(main) + (shapes.size() > 1 ? fmt::format(", and {} more", shapes.size() - 1) : "");
}

Breakdown group(const Breakdown& breakdown, bool keeps_layers) {
  std::map<std::tuple<OpKind, std::string, std::string, const SourceLine*, std::string>,
           std::vector<std::size_t>>
      groups_by_key;
  std::vector<Sites> groups;
  std::vector<std::size_t> group_of;
  for (const Site& site : breakdown.sites) {
    std::vector<std::size_t>& alike = groups_by_key[{site.op.kind, site.op.name, site.op.within,
                                                     site.place.source, keeps_layers ? layer_of(site) : ""}];
    auto found = std::ranges::find_if(alike, [&](std::size_t index) {
      return !keeps_layers || !differ_widely(groups[index].front()->form, site.form);
    });
    if (found == alike.end()) {
      found = alike.insert(found, groups.size());
      groups.emplace_back();
    }
    groups[*found].push_back(&site);
    group_of.push_back(*found);
  }
  Breakdown grouped = breakdown;
  grouped.sites.clear();
  for (const Sites& sites : groups)
    grouped.sites.push_back(merge_sites(sites, breakdown.configuration.dtype));
  for (Step& step : grouped.steps) {
    for (std::size_t& site : step.sites) site = group_of[site];
  }
  for (KernelLaunch& kernel : grouped.kernels) kernel.site = group_of[kernel.site];
  return grouped;
}

}  // namespace

Site merge_sites(const Sites& sites, const std::string& row_dtype) {
  const Site& costliest = **std::ranges::max_element(
      sites, {}, [](const Site* site) { return std::pair(site->op.seconds, site->host_seconds); });
  Site merged{{.op = costliest.op}, {}, {}, costliest.place, costliest.form, costliest.outer_form,
              costliest.first_start};
  merged.op.calls = merged.op.seconds = 0;
  std::set<const std::string*> modules;
  for (const Site* site : sites) {
    merged.op.calls += site->op.calls;
    merged.op.seconds += site->op.seconds;
    merged.host_seconds += site->host_seconds;
    merged.host_variance += site->host_variance;
    merged.synchronisations += site->synchronisations;
    for (const DeviceWork& work : site->device_work) add_work(merged.device_work, work);
    if (site->op.kind == OpKind::outside_ops && site->op.calls >= least_turns_of_loop)
      merged.facts.insert("loop");
    if (site->place.module != nullptr) modules.insert(site->place.module);
  }
  merged.op.modules = static_cast<int>(modules.size());
  std::ranges::stable_sort(merged.device_work, std::greater(), &DeviceWork::seconds);
  describe_forms(merged, sites, row_dtype);
  return merged;
}

std::string layer_of(const Site& site) {
  std::vector<std::string> path = split(site.op.module, '.');
  // A number at the end is a place in a Sequential, whose parts are not alike.
  for (std::size_t index = 0; index + 1 < path.size(); ++index) {
    if (path[index].find_first_not_of("0123456789") == std::string::npos) path[index] = "*";
  }
  return fmt::format("{}", fmt::join(path, "."));
}

bool differ_widely(const OpForm* one, const OpForm* another) {
  if (one == nullptr || another == nullptr) return false;
  const auto elements = [](const Operand& operand) {
    return std::max(
        1.0, std::accumulate(operand.shape.begin(), operand.shape.end(), 1.0, std::multiplies<double>()));
  };
  for (std::size_t index = 0; index < std::min(one->inputs.size(), another->inputs.size()); ++index) {
    const double ratio = elements(one->inputs[index]) / elements(another->inputs[index]);
    if (std::max(ratio, 1 / ratio) >= wide_ratio) return true;
  }
  return false;
}

Breakdown group_by_line(const Breakdown& breakdown) {
  return group(breakdown, false);
}

Breakdown group_by_layer(const Breakdown& breakdown) {
  return group(breakdown, true);
}

}  // namespace kernel_gate
