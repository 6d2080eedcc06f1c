#include "gate/config/yaml.hpp"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <sstream>

#include "gate/result/usage_error.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

/// Builds the tree from the parser's events, so that limits hold before anything large is made.
class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(const std::string& file_name) : file_name_(file_name), root_{.where = file_name} {}

  Node take_root() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override { anchors_.clear(); }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    finish(start(Node::Kind::empty, mark), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Node node = start(Node::Kind::scalar, mark);
    node.text = value;
    node.quoted = tag == "!";
    finish(std::move(node), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const Node use = start(Node::Kind::empty, mark);
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end())
      use.refuse("this alias is inside the value that it names. Write the value out.");
    count_copy(found->second, use, open_.size());
    finish(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({start(Node::Kind::list, mark), anchor});
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({start(Node::Kind::map, mark), anchor});
  }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    Node node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::optional<Node> pending_key;
    std::set<std::string> keys;
    std::vector<Node> merged;
  };

  Node start(Node::Kind kind, const YAML::Mark& mark) {
    Node node{.kind = kind, .where = fmt::format("{}:{}", file_name_, mark.line + 1)};
    count_copy(node, node, open_.size());
    return node;
  }

  void count_copy(const Node& node, const Node& use, std::size_t depth) {
    if (depth > deepest_config_nesting) {
      use.refuse(fmt::format("nested more than {} levels deep. Flatten it.", deepest_config_nesting));
    }
    text_bytes_ += node.text.size() + node.key.size();
    if (++values_ > most_config_values || text_bytes_ > 4 * largest_config_bytes) {
      use.refuse(fmt::format("more than {} values or 4 MiB with its aliases expanded. Shorten the file.",
                             most_config_values));
    }
    for (const Node& child : node.children) count_copy(child, use, depth + 1);
  }

  void close() {
    Open closed = std::move(open_.back());
    open_.pop_back();
    std::set<std::string> own_keys;
    for (const std::string& key : closed.keys) own_keys.insert(canonical_name(key));
    for (Node& entry : closed.merged) {
      if (own_keys.insert(canonical_name(entry.key)).second) closed.node.children.push_back(std::move(entry));
    }
    finish(std::move(closed.node), closed.anchor);
  }

  void finish(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    if (open_.empty()) {
      finish_document(std::move(node));
    } else if (open_.back().node.kind == Node::Kind::list) {
      open_.back().node.children.push_back(std::move(node));
    } else {
      add_to_map(open_.back(), std::move(node));
    }
  }

  void finish_document(Node node) {
    if (node.kind == Node::Kind::empty) return;
    if (root_.kind != Node::Kind::empty) node.refuse("a second YAML document starts here. Remove the '---'.");
    root_ = std::move(node);
  }

  static void add_to_map(Open& map, Node node) {
    if (!map.pending_key) {
      if (node.kind != Node::Kind::scalar) node.refuse("a key must be a word. Write 'key: value'.");
      map.pending_key = std::move(node);
      return;
    }
    node.key = map.pending_key->text;
    node.where = map.pending_key->where;
    map.pending_key.reset();
    if (node.key == "<<") {
      for (const Node& source : node.items()) {
        if (source.kind != Node::Kind::map) node.refuse("'<<' merges maps. Give it an alias of one.");
        map.merged.insert(map.merged.end(), source.children.begin(), source.children.end());
      }
      return;
    }
    if (!map.keys.insert(node.key).second) node.refuse(fmt::format("'{}' is repeated. Keep one.", node.key));
    map.node.children.push_back(std::move(node));
  }

  std::string file_name_;
  Node root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  std::size_t values_ = 0;
  std::size_t text_bytes_ = 0;
};

bool is_utf16(std::string_view text) {
  return text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF");
}

// Undoes what editors and web pages do to text. yaml-cpp reads byte-order marks and UTF-16 itself.
std::string normalise(std::string text) {
  if (is_utf16(text)) return text;
  text = replace_all(replace_all(std::move(text), "\r\n", "\n"), "\r", "\n");
  for (const char* space : {"\u00A0", "\u202F"}) text = replace_all(std::move(text), space, " ");
  return replace_all(std::move(text), "\u200B", "");
}

[[noreturn]] void refuse_at(std::string_view text, std::size_t offset, const std::string& file_name,
                            std::string_view problem) {
  const auto line = std::ranges::count(text.substr(0, offset), '\n') + 1;
  throw UsageError(fmt::format("{}:{}: {}", file_name, line, problem));
}

void refuse_tab_indentation(std::string_view text, const std::string& file_name) {
  for (auto tab = text.find("\n\t"); tab != std::string_view::npos; tab = text.find("\n\t", tab + 1)) {
    const auto first = text.find_first_not_of(" \t", tab + 1);
    if (first != std::string_view::npos && text[first] != '\n' && text[first] != '#') {
      refuse_at(text, first, file_name, "this line is indented with a tab. YAML needs spaces.");
    }
  }
}

}  // namespace

Node parse_yaml(std::string text, const std::string& file_name) {
  if (text.size() > largest_config_bytes) {
    throw UsageError(fmt::format("{} is larger than the limit of 1 MiB. Shorten it.", file_name));
  }
  text = normalise(std::move(text));
  if (const auto zero = text.find('\0'); zero != std::string::npos && !is_utf16(text)) {
    refuse_at(text, zero, file_name, "this is not text. Save the file as UTF-8.");
  }
  refuse_tab_indentation(text, file_name);
  std::istringstream stream(text);
  TreeBuilder builder(file_name);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) continue;
  } catch (const YAML::Exception& error) {
    throw UsageError(
        fmt::format("{}:{}: not valid YAML ({}). Check the indentation, brackets and quotes here "
                    "and just above.",
                    file_name, error.mark.line + 1, error.msg));
  }
  return builder.take_root();
}

}  // namespace kernel_gate
