#include "gate/optimize/python_merge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "gate/optimize/code_text.hpp"
#include "gate/optimize/python_outline.hpp"
#include "gate/optimize/reply.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::optimize {
namespace {

using Kind = Statement::Kind;
using NameSet = std::set<std::string>;

/// A statement, or comments that stand alone.
struct Piece {
  Kind kind = Kind::other;
  std::string name;  ///< Empty for comments.
  std::string key;   ///< The same for its counterpart in another version.
  std::string lead;  ///< The comments right above it, and the blank lines before those.
  std::string decorators;
  std::string header;
  std::string body;

  [[nodiscard]] std::string code() const { return decorators + header + body; }
  [[nodiscard]] bool is_public() const {
    return (!name.starts_with('_') || name.ends_with("__")) && !mentions(decorators, "triton");
  }
};

using Pieces = std::vector<Piece>;

Pieces take_apart(const std::string& text) {
  const std::vector<std::string> lines = lines_of(text);
  const auto between = [&](std::size_t from, std::size_t to) {
    return join_lines(std::span(lines).subspan(from, to - from));
  };
  Pieces pieces;
  std::map<std::string, int> seen;
  std::size_t done = 0;
  for (const Statement& each : outline_python(lines)) {
    std::size_t lead = each.first;
    while (lead > done && !trim(lines[lead - 1]).empty() && !mentions(lines[lead - 1], "_END]")) --lead;
    while (lead > done && trim(lines[lead - 1]).empty()) --lead;
    if (lead > done) pieces.push_back({.header = between(done, lead)});
    const std::string key = fmt::format("{} {}", static_cast<int>(each.kind), each.name);
    pieces.push_back({each.kind, each.name, fmt::format("{} {}", key, seen[key]++), between(lead, each.first),
                      between(each.first, each.header), between(each.header, each.body),
                      between(each.body, each.end)});
    done = each.end;
  }
  if (done < lines.size()) pieces.push_back({.header = between(done, lines.size())});
  return pieces;
}

std::string put_together(const Pieces& pieces) {
  std::string text;
  for (const Piece& piece : pieces) text += piece.lead + piece.code();
  return text;
}

bool is_string(const Piece& piece) {
  return piece.kind == Kind::other && (piece.name.starts_with('"') || piece.name.starts_with('\''));
}

bool is_main_block(const Piece& piece) {
  return piece.name.starts_with("if __name__");
}

/// As in `def f(x): ...  # unchanged`.
bool is_elided(const Piece& piece) {
  if (piece.kind > Kind::type) return piece.name == "...";
  const std::string inline_body =
      piece.header.substr(std::min(piece.header.size(), find_outside(piece.header, 0, ":") + 1));
  return std::ranges::all_of(take_apart(inline_body + piece.body), [](const Piece& each) {
    return each.name.empty() || each.name == "..." || each.name == "pass" || is_string(each);
  });
}

bool is_used(const Piece& piece, const Pieces& pieces, const NameSet& except = {}) {
  return std::ranges::any_of(pieces, [&](const Piece& other) {
    return !other.name.empty() && other.name != piece.name && !except.contains(other.name) &&
           mentions_name(other.code(), piece.name);
  });
}

/// `verify` supplies the values, so it would not see a change to these. Later runs of the gate would.
NameSet makers_of_inputs(const Pieces& pieces) {
  NameSet names{"before_call", "get_init_inputs", "get_inputs", "make_inputs", "INPUT_DOMAINS"};
  for (std::size_t before = 0; std::exchange(before, names.size()) < names.size();) {
    for (const Piece& piece : pieces) {
      // A class that only they name is a model, whose methods are the kernel.
      const bool is_helper = piece.kind == Kind::function || piece.kind == Kind::assignment;
      if (is_helper && piece.name != "run" && is_used(piece, pieces) && !is_used(piece, pieces, names))
        names.insert(piece.name);
    }
  }
  return names;
}

std::string indentation_within(const Piece& piece) {
  for (const Piece& member : take_apart(piece.body)) {
    if (!member.name.empty()) return indentation_of(member.header);
  }
  return "";
}

void insert(Pieces& pieces, Pieces::iterator place, Piece piece) {
  const std::string gap = piece.header.starts_with(' ') ? "\n" : "\n\n";
  if (mentions(piece.lead, "_START]")) piece.lead.clear();
  const std::string comments =
      piece.lead.substr(std::min(piece.lead.size(), piece.lead.find_first_not_of('\n')));
  const bool follows_definition = place != pieces.begin() && (place - 1)->kind <= Kind::type;
  const bool stands_apart = place != pieces.begin() && (piece.kind <= Kind::type || follows_definition);
  piece.lead = (stands_apart                                            ? gap
                : piece.kind == Kind::import || place == pieces.begin() ? ""
                                                                        : "\n") +
               comments;
  if (place != pieces.end() && !place->lead.starts_with('\n') &&
      (place->kind <= Kind::type || piece.kind <= Kind::type))
    place->lead.insert(0, gap);
  pieces.insert(place, std::move(piece));
}

/// After the other imports; but Python wants those from `__future__` first.
Pieces::iterator place_for_import(const Piece& import, Pieces& pieces) {
  const bool goes_first = mentions_name(import.header, "__future__");
  auto place = std::ranges::find_if(pieces, [&](const Piece& each) {
    return (goes_first || each.kind != Kind::import) && !each.name.empty() && !is_string(each);
  });
  while (place != pieces.begin() && (place - 1)->name.empty() && place - 1 != pieces.begin()) --place;
  return place;
}

Pieces merge(const Pieces& parent, const Pieces& reply, const NameSet& frozen);

void replace(Piece& piece, const Piece& by) {
  const std::string indentation = indentation_within(piece);
  const bool merges =
      piece.kind == Kind::type && !indentation.empty() && indentation == indentation_within(by);
  piece.body = merges ? put_together(merge(take_apart(piece.body), take_apart(by.body), {})) : by.body;
  piece.decorators = by.decorators;
  piece.header = by.header;
}

/// New statements go before the next one that both have, which may need them.
Pieces merge(const Pieces& parent, const Pieces& reply, const NameSet& frozen) {
  Pieces merged = parent;
  Pieces waiting;
  const auto add_waiting = [&](const auto& is_next) {
    for (Piece& piece : std::exchange(waiting, {}))
      insert(merged, std::ranges::find_if(merged, is_next), std::move(piece));
  };
  for (const Piece& piece : reply) {
    if (piece.name.empty() || is_string(piece) || is_main_block(piece)) continue;
    const auto is_counterpart = [&](const Piece& each) { return each.key == piece.key; };
    const bool is_free = !frozen.contains(piece.name) && !is_elided(piece);
    if (std::ranges::any_of(merged, is_counterpart)) {
      if (piece.kind != Kind::import) add_waiting(is_counterpart);
      if (is_free) replace(*std::ranges::find_if(merged, is_counterpart), piece);
    } else if (is_free && piece.kind == Kind::import) {
      insert(merged, place_for_import(piece, merged), piece);
    } else if (is_free) {
      waiting.push_back(piece);
    }
  }
  add_waiting(is_main_block);
  const Pieces whole = merged;
  std::erase_if(merged, [&](const Piece& each) {
    return each.kind <= Kind::assignment && !each.is_public() && !mentions(each.lead, "_START]") &&
           std::ranges::count(reply, each.key, &Piece::key) == 0 && is_used(each, parent) &&
           !is_used(each, whole);
  });
  return merged;
}

void require_interface(const Pieces& parent, const Pieces& merged) {
  for (const Piece& old : parent) {
    if (old.kind > Kind::type || !old.is_public()) continue;
    const auto now = std::ranges::find(merged, old.key, &Piece::key);
    if (now == merged.end())
      throw UnusableReply(fmt::format("It drops `{}`, which other code may call.", old.name));
    if (old.kind == Kind::type) {
      require_interface(take_apart(old.body), take_apart(now->body));
      continue;
    }
    const std::size_t start = std::min(old.header.find('('), old.header.size() - 1) + 1;
    for (const std::string& parameter :
         split_outside(old.header.substr(start, find_outside(old.header, start, "") - start), ",")) {
      const std::string name = parameter.substr(0, end_of_name(parameter, 0));
      if (!name.empty() && !mentions_name(now->header, name))
        throw UnusableReply(
            fmt::format("It drops the parameter `{}` of `{}`, which other code may pass.", name, old.name));
    }
  }
}

}  // namespace

std::string merge_python(const std::string& parent, const std::string& reply, PythonFile kind) {
  constexpr std::size_t most_statements = 2000;
  const Pieces before = take_apart(parent);
  const Pieces given = take_apart(reply);
  if (given.size() > most_statements + before.size())
    throw UnusableReply("It has thousands of new statements.");
  if (const auto first = std::ranges::find_if(given, [](const Piece& each) { return !each.name.empty(); });
      first != given.end() && !indentation_of(first->header).empty())
    throw UnusableReply("Its code is indented. Give whole definitions, and a method within its class.");
  NameSet frozen = kind == PythonFile::workload ? makers_of_inputs(before) : NameSet{};
  // In a KernelBench problem, that is the reference.
  if (kind == PythonFile::workload && defines(parent + reply, "ModelNew")) frozen.insert("Model");
  const Pieces merged = merge(before, given, frozen);
  if (kind == PythonFile::library) require_interface(before, merged);
  return put_together(merged);
}

}  // namespace kernel_gate::optimize
