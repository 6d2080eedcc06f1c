#include "gate/profile/suspects.hpp"

#include <algorithm>

#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

// On the scale of Influence::distance.
constexpr int to_caller = 2;
constexpr int to_module = 3;
constexpr int to_kernel_launched_otherwise = 5;
constexpr int nearby = 2;
constexpr int unconnected = 1000;

const Site& earliest(const Sites& sites) {
  return *std::ranges::min(sites, {}, &Site::first_start);
}

bool is_launched_alike(const KernelChange& change) {
  return change.base.grid == change.head.grid && change.base.block == change.head.block &&
         change.base.shared_bytes == change.head.shared_bytes;
}

}  // namespace

enum class Suspects::Strength {
  ran_before,
  connected,
  made_inputs,  ///< It runs other ops than it did, and the op's inputs differ after it.
  made_op,      ///< It runs other ops than it did, and this is one of them.
};

struct Suspects::Lead {
  std::size_t edit = 0;
  Influence influence{unconnected};
  Strength strength = Strength::ran_before;
  bool has_changed_conduct = false;
  bool has_run = false;
  std::size_t latest_start = 0;

  void connect(const Influence& found, Strength least) {
    if (found.distance < influence.distance) influence = found;
    strength = std::max(strength, least);
  }

  /// Of the connected ones that may have made the inputs, the last to run is the likeliest.
  [[nodiscard]] auto rank() const {
    const bool is_as_good = strength == Strength::made_inputs && influence.distance < unconnected;
    return std::tuple(strength, is_as_good ? 0 : -influence.distance, has_changed_conduct, latest_start);
  }

  /// Whether it could have changed what a stronger lead does.
  [[nodiscard]] bool steers() const {
    return influence.distance < nearby || (influence.distance == nearby && !has_run);
  }
};

Suspects::Suspects(const Sides<Breakdown>& breakdowns, const std::vector<SitePair>& pairs,
                   const std::vector<KernelChange>& kernels, Edits& edits, bool are_all_known)
    : pairs_(pairs), kernels_(kernels), edits_(edits), is_compiled_(!breakdowns.head.eager_sites.empty()) {
  for (const Side side : both_sides) {
    for (const Site& site : is_compiled_ ? breakdowns[side].eager_sites : breakdowns[side].sites)
      note_conduct(side, site);
  }
  for (const SitePair& pair : pairs) {
    if (!pair.does_same_work() || pair.merged.head.op.kind != OpKind::op) continue;
    for (const Site* site : pair.parts.head) starts_of_same_work_.push_back(site->first_start);
  }
  std::ranges::sort(starts_of_same_work_);
  if (are_all_known && std::ranges::count(edits.all(), false, &Edit::only_renames) == 1)
    sole_edit_ = std::ranges::find(edits.all(), false, &Edit::only_renames) - edits.all().begin();
}

void Suspects::note_conduct(Side side, const Site& site) {
  std::string called = site.op.kind != OpKind::op
                           ? ""
                           : stem_of_kernel(site.op.within.empty() ? site.op.name : site.op.within);
  for (const SourceLine* line : site.place.lines()) {
    const ComparedFile& file = edits_.file(side, line->file);
    const ComparedFile::Version& version = file.versions[side];
    const auto statement = version.find(line->line);
    if (!statement) continue;
    if (const auto edit = version.edits[*statement]) {
      if (!called.empty()) conduct_[*edit].calls[side].insert(called);
      conduct_[*edit].statements_by_start[side].emplace(site.first_start, *statement);
    }
    const auto function = version.statements[*statement].function;
    coverage_[&file][side].insert({*statement, function.value_or(*statement)});
    called = function ? version.statements[*function].defines : "";
  }
}

const KernelChange* Suspects::kernel_change_of(const SitePair& pair) const {
  const std::vector<DeviceWork>& work = pair.merged.head.device_work;
  const auto change = std::ranges::find_if(kernels_, [&](const KernelChange& each) {
    return !work.empty() && each.head.name == work.front().name;
  });
  return change == kernels_.end() ? nullptr : &*change;
}

const Influences& Suspects::influences_of(Side side, const SourceLine* line) {
  const auto [entry, is_new] = influences_.try_emplace(line);
  if (!is_new) return entry->second;
  const ComparedFile& file = edits_.file(side, line->file);
  if (const auto statement = file.versions[side].find(line->line))
    entry->second = influences_on(edits_, file, coverage_[&file], side, {*statement});
  return entry->second;
}

std::vector<const SourceLine*> Suspects::lines_from_parting(Side side, const Place& place) {
  std::vector<const SourceLine*> lines = place.lines();
  for (std::size_t index = lines.size(); index-- > 0;) {
    const ComparedFile& file = edits_.file(side, lines[index]->file);
    const auto statement = file.versions[side].find(lines[index]->line);
    if (!statement) continue;
    if (is_newly_run(file, coverage_[&file], side, *statement))
      return {lines.begin() + static_cast<std::ptrdiff_t>(index), lines.end()};
  }
  return lines;
}

Influences Suspects::influences_at(Side side, const Place& place) {
  std::map<std::string, int> names;
  for (const std::string& name : split(place.module == nullptr ? "" : *place.module, '.'))
    names[name] = to_module;
  Influences influences = influences_through(edits_, names);
  int distance = 0;
  for (const SourceLine* line : lines_from_parting(side, place)) {
    for (auto [edit, influence] : influences_of(side, line)) {
      influence.distance += distance;
      add_influence(influences, edit, influence);
    }
    distance += to_caller;
  }
  return influences;
}

Influences Suspects::influences_on_kernel(const Site& site) {
  if (site.device_work.empty()) return {};
  const std::string qualified = stem_of_kernel(site.device_work.front().name);
  const std::string name = qualified.substr(qualified.rfind(':') + 1);
  const auto [entry, is_new] = kernel_influences_.try_emplace(name);
  if (!is_new) return entry->second;
  std::set<const ComparedFile*> files;
  for (const SourceLine* line : site.place.lines()) files.insert(&edits_.file(Side::head, line->file));
  for (const Edits::Offer& offer : edits_.offers_of(name)) files.insert(edits_.all()[offer.edit].file);
  Influences& influences = entry->second;
  for (const ComparedFile* file : files) {
    const std::vector<Statement>& statements = file->versions.head.statements;
    std::vector<std::size_t> body;
    for (std::size_t index = 0; index < statements.size(); ++index) {
      const auto function = statements[index].function;
      if (function && statements[*function].defines == name) body.push_back(index);
    }
    for (const auto& [edit, influence] : influences_on(edits_, *file, coverage_[file], Side::head, body))
      add_influence(influences, edit, influence);
  }
  return influences;
}

Suspects::Leads Suspects::edits_run_before(const SitePair& pair, const Site& site) const {
  Leads leads;
  for (const auto& [edit, conduct] : conduct_) {
    const Side side = conduct.statements_by_start[pair.side()].empty() ? other(pair.side()) : pair.side();
    const auto& starts = conduct.statements_by_start[side];
    const auto after = is_compiled_ ? starts.end() : starts.upper_bound(site.first_start);
    if (after == starts.begin()) continue;
    Lead& lead = leads[edit];
    lead.has_changed_conduct = conduct.has_changed();
    lead.latest_start = std::prev(after)->first;
    if (side == Side::head) lead.influence.statement = std::prev(after)->second;
    // A compiled op's line is a guess, and what fed it is fused with it.
    const bool may_feed = is_compiled_ || (pair.input && follows_closely(lead.latest_start, site));
    if (lead.has_changed_conduct && may_feed) lead.strength = Strength::made_inputs;
  }
  return leads;
}

void Suspects::connect_through_lines(Leads& leads, const SitePair& pair, const Site& site) {
  const auto around = edits_.around(pair.side(), site.place);
  for (const auto& [edit, influence] : influences_at(pair.side(), site.place)) {
    Lead& lead = leads[edit];
    const bool has_it = influence.distance == 0;
    const bool is_own_python = site.op.kind == OpKind::outside_ops && has_it;
    const bool is_new_work = lead.has_changed_conduct && !pair.does_same_work() && (has_it || !pair.input);
    lead.connect(influence,
                 lead.has_changed_conduct && pair.input ? Strength::made_inputs : Strength::connected);
    if (edit == around && (is_own_python || is_new_work)) lead.strength = Strength::made_op;
  }
}

void Suspects::connect_through_kernel(Leads& leads, const SitePair& pair, const Site& site) {
  const KernelChange* kernel = kernel_change_of(pair);
  const bool is_relaunched = kernel != nullptr && !is_launched_alike(*kernel);
  for (auto [edit, influence] : influences_on_kernel(site)) {
    if (is_relaunched) {
      influence.distance += to_kernel_launched_otherwise;
      leads[edit].influence = influence;
    }
    leads[edit].connect(
        influence, kernel != nullptr && influence.distance == 0 ? Strength::made_op : Strength::connected);
  }
}

std::vector<Suspects::Lead> Suspects::leads_to(const SitePair& pair, const Site& site) {
  Leads leads = edits_run_before(pair, site);
  connect_through_lines(leads, pair, site);
  if (pair.side() == Side::head) connect_through_kernel(leads, pair, site);
  std::vector<Lead> sorted;
  for (auto& [edit, lead] : leads) {
    if (edits_.all()[edit].only_renames) continue;
    lead.edit = edit;
    lead.has_run = conduct_.contains(edit);
    sorted.push_back(lead);
  }
  std::ranges::stable_sort(sorted, std::greater(), &Lead::rank);
  return sorted;
}

bool Suspects::follows_closely(std::size_t start, const Site& site) const {
  constexpr std::ptrdiff_t most_ops_between = 2;
  return std::ranges::lower_bound(starts_of_same_work_, site.first_start) -
             std::ranges::upper_bound(starts_of_same_work_, start) <=
         most_ops_between;
}

const Site& Suspects::first_to_differ(const SitePair& pair) {
  const Site* first = &earliest(pair.parts.head);
  for (const SitePair& each : pairs_) {
    if (!each.input || each.input->aspect != pair.input.value().aspect) continue;
    const Site& site = earliest(each.parts.head);
    if (site.first_start < first->first_start && !edits_.at(Side::head, site.place.source)) first = &site;
  }
  return *first;
}

bool Suspects::is_in_function_of_base(const Lead& lead) {
  const ComparedFile& file = *edits_.all()[lead.edit].file;
  const auto function = lead.influence.statement
                            ? file.versions.head.statements[*lead.influence.statement].function
                            : std::nullopt;
  if (!function || !lead.has_run) return true;
  return !file.versions.head.edits[*function] &&
         coverage_[&file].base.contains(file.versions.head.twins[*function]);
}

std::vector<Suspect> Suspects::find(const SitePair& pair) {
  std::vector<Lead> leads = leads_to(pair, pair.merged[pair.side()]);
  if (pair.input && (leads.empty() || leads.front().strength != Strength::made_op))
    leads = leads_to(pair, first_to_differ(pair));
  if (sole_edit_)
    return {{*sole_edit_, leads.empty() ? std::nullopt : leads.front().influence.statement, true, true}};
  if (leads.empty() || (is_only_slower(pair) && leads.front().strength == Strength::ran_before)) return {};
  std::vector<Suspect> suspects;
  for (const Lead& lead : leads) suspects.push_back({lead.edit, lead.influence.statement});
  const Lead& best = leads.front();
  const auto has_no_rival = [&](auto is_rival) {
    return std::none_of(leads.begin() + 1, leads.end(), is_rival);
  };
  suspects.front().is_evident =
      best.strength == Strength::made_op && edits_.all()[best.edit].statements.base.empty() &&
      is_in_function_of_base(best) &&
      has_no_rival([](const Lead& lead) { return lead.strength == Strength::made_op || lead.steers(); });
  suspects.front().is_certain =
      suspects.front().is_evident ||
      (best.strength >= Strength::made_inputs && is_in_function_of_base(best) &&
       has_no_rival([](const Lead& lead) { return lead.strength != Strength::ran_before; }));
  return suspects;
}

}  // namespace kernel_gate
