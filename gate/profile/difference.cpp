#include "gate/profile/difference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "gate/profile/input_change.hpp"
#include "gate/result/kernel.hpp"
#include "gate/result/units.hpp"

namespace kernel_gate {
namespace {

/// One side's sites of an op at one statement, which nothing has been paired with yet.
struct Single {
  Sites parts;
  Op op;
  std::string statement;
};

using Singles = std::vector<const Single*>;

std::string loose_name(const Single& single) {
  return stem_of_kernel(single.op.name) + '\n' + stem_of_kernel(single.op.within) + '\n';
}

/// Each is looser than the one before.
constexpr std::array<std::string (*)(const Single&), 6> identities{
    [](const Single& one) {
      return fmt::format("{}\n{}\n{}\n{}", one.op.name, one.op.within, one.op.module, one.statement);
    },
    [](const Single& one) { return loose_name(one) + one.op.module + '\n' + one.statement; },
    [](const Single& one) { return loose_name(one) + one.op.module + '\n' + one.op.source.text; },
    [](const Single& one) { return loose_name(one) + one.statement; },
    [](const Single& one) { return loose_name(one) + one.op.module + '\n' + one.op.source.file; },
    [](const Single& one) { return loose_name(one) + one.op.module; }};

std::set<std::string_view> trigrams_of(std::string_view text) {
  std::set<std::string_view> trigrams;
  for (std::size_t start = 0; start + 3 <= text.size(); ++start) trigrams.insert(text.substr(start, 3));
  return trigrams;
}

/// From 0 to 2.5.
double likeness(const Op& one, const Op& another) {
  std::set<std::string_view> all = trigrams_of(one.source.text);
  std::set<std::string_view> shared = trigrams_of(another.source.text);
  all.merge(shared);
  return (one.shapes == another.shapes ? 1 : 0) + (one.calls == another.calls ? 0.5 : 0) +
         static_cast<double>(shared.size()) / static_cast<double>(all.size() + 1);
}

class Matcher {
 public:
  Matcher(const Sides<Breakdown>& breakdowns, Edits& edits) : breakdowns_(breakdowns), edits_(edits) {
    for (const Site& site : breakdowns.base.sites)
      outer_forms_[outer_key(Side::base, site)].push_back(site.outer_form);
  }

  std::vector<SitePair> match() {
    Sides<std::vector<Single>> singles = pair_equals();
    Sides<Singles> left;
    for (const Side side : both_sides) {
      for (const Single& single : singles[side]) left[side].push_back(&single);
    }
    for (const auto identity : identities) {
      std::map<std::string, Sides<Singles>> groups;
      for (const Side side : both_sides) {
        for (const Single* single : std::exchange(left[side], {}))
          groups[identity(*single)][side].push_back(single);
      }
      for (auto& [unused, alike] : groups) {
        pair_likest(alike);
        for (const Side side : both_sides)
          left[side].insert(left[side].end(), alike[side].begin(), alike[side].end());
      }
    }
    for (const Single* single : left.base) add({single->parts, {}});
    for (const Single* single : left.head) {
      SitePair& added = add({{}, single->parts});
      added.input = compare_outer_inputs(added.merged.head);
    }
    return fold_layers();
  }

 private:
  /// Calls that come by way of an edit stay apart from the others.
  std::string key_of(Side side, const Site& site, const std::string& module) {
    return fmt::format("{}\n{}\n{}\n{}\n{}", site.op.name, site.op.within, module,
                       edits_.identity(side, site.place.source),
                       edits_.around(side, site.place).value_or(-1));
  }

  std::string outer_key(Side side, const Site& site) {
    return fmt::format("{}\n{}\n{}", site.outer_form == nullptr ? "" : site.outer_form->name, site.op.module,
                       edits_.identity(side, site.place.source));
  }

  SitePair& add(Sides<Sites> parts) { return pairs_.emplace_back(pair_of(std::move(parts))); }

  [[nodiscard]] SitePair pair_of(Sides<Sites> parts) const {
    SitePair pair{std::move(parts)};
    for (const Side side : both_sides) {
      if (!pair.parts[side].empty())
        pair.merged[side] = merge_sites(pair.parts[side], breakdowns_[side].configuration.dtype);
    }
    return pair;
  }

  /// Gives the rest.
  Sides<std::vector<Single>> pair_equals() {
    std::map<std::pair<std::string, std::string>, Sides<Sites>> groups;
    for (const Side side : both_sides) {
      for (const Site& site : breakdowns_[side].sites)
        groups[{key_of(side, site, site.op.module), describe_tensors(site.form)}][side].push_back(&site);
    }
    Sides<std::map<std::string, Sites>> rest;
    for (const auto& [key, group] : groups) {
      const Side only = group.base.empty() ? Side::head : Side::base;
      if (group[other(only)].empty()) {
        std::ranges::copy(group[only], std::back_inserter(rest[only][key.first]));
      } else {
        add(group);
      }
    }
    Sides<std::vector<Single>> singles;
    for (const Side side : both_sides) {
      for (const auto& [key, parts] : rest[side]) {
        singles[side].push_back({parts, merge_sites(parts, breakdowns_[side].configuration.dtype).op,
                                 edits_.identity(side, parts.front()->place.source)});
      }
      std::ranges::stable_sort(singles[side], {},
                               [](const Single& single) { return single.parts.front()->first_start; });
    }
    return singles;
  }

  /// Takes the likest pairs out of `alike` first; of equals, those that come first.
  void pair_likest(Sides<Singles>& alike) {
    constexpr std::size_t most_rivals = 32;  // Near in order, or a large graph would take quadratic time.
    std::vector<std::tuple<double, std::size_t, std::size_t>> candidates;
    for (std::size_t base = 0; base < alike.base.size(); ++base) {
      for (std::size_t head = base - std::min(base, most_rivals);
           head < std::min(alike.head.size(), base + most_rivals); ++head)
        candidates.emplace_back(-likeness(alike.base[base]->op, alike.head[head]->op), base, head);
    }
    std::ranges::sort(candidates);
    for (const auto& [unlikeness, base, head] : candidates) {
      if (alike.base[base] == nullptr || alike.head[head] == nullptr) continue;
      const bool is_one_statement = alike.base[base]->statement == alike.head[head]->statement;
      SitePair& pair = add(
          {std::exchange(alike.base[base], nullptr)->parts, std::exchange(alike.head[head], nullptr)->parts});
      if (is_one_statement) pair.input = compare_inputs({pair.merged.base.form, pair.merged.head.form});
    }
    for (const Side side : both_sides) std::erase(alike[side], nullptr);
  }

  /// For an op that only head has: other inputs can make the op that it is in take another path.
  std::optional<InputChange> compare_outer_inputs(const Site& head) {
    const std::vector<const OpForm*>& forms = outer_forms_[outer_key(Side::head, head)];
    std::optional<InputChange> slightest;
    for (const OpForm* form : forms) {
      auto change = compare_inputs({form, head.outer_form});
      if (!change) return std::nullopt;
      if (!slightest || change->aspect > slightest->aspect) slightest = std::move(change);
    }
    return slightest;
  }

  std::vector<SitePair> fold_layers() {
    std::map<std::tuple<std::string, bool, bool, bool, int>, std::vector<std::vector<const SitePair*>>>
        groups;
    for (const SitePair& pair : pairs_) {
      const Site& site = pair.merged[pair.side()];
      auto& alike =
          groups[{key_of(pair.side(), site, layer_of(site)), pair.parts.base.empty(), pair.parts.head.empty(),
                  pair.does_same_work(), pair.input ? static_cast<int>(pair.input->aspect) : -1}];
      const auto near = std::ranges::find_if(alike, [&](const auto& group) {
        return !differ_widely(group.front()->merged[pair.side()].form, site.form);
      });
      (near == alike.end() ? alike.emplace_back() : *near).push_back(&pair);
    }
    std::vector<SitePair> folded;
    for (const auto& [key, alike] : groups) {
      for (const std::vector<const SitePair*>& group : alike) folded.push_back(fold(group));
    }
    return folded;
  }

  /// It is named after the module that changed most, and counts those that changed a third as much.
  [[nodiscard]] SitePair fold(const std::vector<const SitePair*>& group) const {
    const auto change_of = [](const SitePair* pair) {
      return std::abs(pair->merged.head.op.seconds - pair->merged.base.op.seconds);
    };
    const SitePair* most = std::ranges::max(group, {}, change_of);
    Sides<Sites> parts;
    std::set<std::string> modules;
    for (const SitePair* pair : group) {
      for (const Side side : both_sides)
        std::ranges::copy(pair->parts[side], std::back_inserter(parts[side]));
      if (3 * change_of(pair) >= change_of(most)) modules.insert(pair->merged[pair->side()].op.module);
    }
    modules.erase("");
    SitePair folded = pair_of(std::move(parts));
    folded.input = most->input;
    folded.merged[most->side()].op.module = most->merged[most->side()].op.module;
    folded.merged[most->side()].op.modules = static_cast<int>(modules.size());
    return folded;
  }

  const Sides<Breakdown>& breakdowns_;
  Edits& edits_;
  std::map<std::string, std::vector<const OpForm*>> outer_forms_;  ///< Base's.
  std::vector<SitePair> pairs_;
};

void sum_up_rest(std::vector<OpChange>& changes, std::size_t most) {
  if (changes.size() <= most) return;
  // Ops that are large but unchanged stay too, for the roofline.
  std::ranges::stable_sort(changes, std::greater(), [](const OpChange& change) {
    return std::abs(change.added_seconds()) + change.sides.head.seconds / 100;
  });
  OpChange rest;
  for (const Side side : both_sides) {
    rest.sides[side] = {.kind = OpKind::rest, .name = format_count(changes.size() - most, "other op")};
    for (std::size_t index = most; index < changes.size(); ++index) {
      rest.sides[side].calls += changes[index].sides[side].calls;
      rest.sides[side].seconds += changes[index].sides[side].seconds;
    }
  }
  changes.resize(most);
  changes.push_back(std::move(rest));
}

}  // namespace

bool SitePair::does_same_work() const {
  constexpr double least_change_of_calls = 0.02;
  return has_both() && !input &&
         std::abs(merged.head.op.calls - merged.base.op.calls) <=
             least_change_of_calls * merged.base.op.calls;
}

std::vector<SitePair> pair_sites(const Sides<Breakdown>& breakdowns, Edits& edits) {
  return Matcher(breakdowns, edits).match();
}

void keep_largest(std::vector<OpChange>& changes, std::size_t most) {
  sum_up_rest(changes, most);
  std::ranges::stable_sort(changes, std::greater(), &OpChange::added_seconds);
}

}  // namespace kernel_gate
