#include "gate/revision/requirements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "gate/revision/toml_json.hpp"
#include "gate/system/json.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

constexpr std::size_t longest_requirement = 2000;

bool is_requirements_file(const fs::path& file) {
  const std::string name = file.filename();
  const bool is_text = name.ends_with(".txt") || name.ends_with(".in") || name.ends_with(".lock");
  return is_text && (mentions(name, "requirements") || mentions(name, "constraints") ||
                     file.parent_path().filename() == "requirements");
}

bool is_about_dependencies(const std::string& name) {
  const std::string lower = lower_case(name);
  return !mentions(lower, "python") && (mentions(lower, "dependenc") || mentions(lower, "require"));
}

/// As in a list that setup.py builds its arguments from.
bool holds_requirement(const std::string& line) {
  static const std::regex requirement(R"(["'][A-Za-z][\w.,\[\]-]{0,100}([=<>~!]=|<|>)\d)");
  return std::regex_search(line, requirement);
}

std::string without_comment(const std::string& line) {
  const std::string bare = trim(line);
  std::string kept = bare.starts_with('#') ? "" : bare.substr(0, bare.find(" #"));
  std::erase_if(kept, [](char letter) { return letter == ' ' || letter == '\t'; });
  return kept;
}

/// Into `unread` if it is no requirement.
void add(const std::string& text, std::set<Requirement>& target, Declarations& declared) {
  if (auto requirement = read_requirement(text)) {
    target.insert(std::move(*requirement));
  } else {
    declared.unread.insert(text);
  }
}

void read_pyproject(const nlohmann::json& toml, Declarations& declared) {
  const auto add_all = [&](const nlohmann::json& list, std::set<Requirement>& target) {
    for (const nlohmann::json& item : items_at(list, "")) {
      if (item.is_string()) add(text_at(item), target, declared);
    }
  };
  add_all(value_at(toml, "/project/dependencies"), declared.needed);
  for (const char* groups : {"/project/optional-dependencies", "/dependency-groups"}) {
    for (const nlohmann::json& group : value_at(toml, groups)) add_all(group, declared.optional);
  }
  add_all(value_at(toml, "/tool/uv/dev-dependencies"), declared.optional);
  add_all(value_at(toml, "/tool/uv/constraint-dependencies"), declared.locked);
  const char* files = "/tool/setuptools/dynamic/dependencies/file";
  for (const nlohmann::json& file : items_at(toml, files)) declared.included.insert(text_at(file));
  if (value_at(toml, files).is_string()) declared.included.insert(text_at(toml, files));
  for (const char* other : {"/tool/poetry/dependencies", "/tool/poetry/group", "/tool/uv/sources",
                            "/tool/uv/index", "/tool/uv/override-dependencies", "/tool/pixi"}) {
    if (!value_at(toml, other).is_null()) declared.unread.insert(other + dump_json(value_at(toml, other)));
  }
}

void read_locked_package(const nlohmann::json& package, Declarations& declared) {
  const nlohmann::json& source = value_at(package, "/source");
  if (source.contains("editable") || source.contains("virtual") || text_at(source, "/type") == "directory")
    return;  // The project itself.
  std::string index = text_at(source, "/registry") + text_at(package, "/index");
  if (text_at(source, "/type") == "legacy") index = text_at(source, "/url");
  if ((source.is_object() && index.empty()) || package.contains("vcs") || package.contains("git")) {
    declared.unread.insert(dump_json(package));
    return;
  }
  // A version such as 2.5.0+cpu is on no other index.
  const std::string version = text_at(package, "/version");
  if (mentions(version, "+") && index.starts_with("http")) declared.indexes.insert(index);
  std::vector<std::string> markers;
  for (const nlohmann::json& marker : items_at(package, "/resolution-markers"))
    markers.push_back(text_at(marker));
  for (const char* key : {"/marker", "/markers"}) {
    if (const std::string marker = text_at(package, key); !marker.empty() && !mentions(marker, "extra"))
      markers = {marker};
  }
  add(fmt::format("{}=={}{}", text_at(package, "/name"), version,
                  markers.empty() ? "" : fmt::format("; ({})", fmt::join(markers, ") or ("))),
      declared.locked, declared);
}

/// The lines of setup.py or setup.cfg that are about dependencies.
std::vector<std::string> declaring_lines(const std::string& text) {
  std::vector<std::string> lines;
  bool in_section = false;
  bool in_key = false;
  std::size_t key_indent = 0;
  for (const std::string& line : lines_of(text)) {
    std::string bare = without_comment(line.substr(0, longest_requirement));
    if (bare.empty()) continue;
    const std::size_t indent = line.find_first_not_of(" \t");
    const std::size_t equals = bare.find('=');
    const bool is_item = bare.starts_with('"') || bare.starts_with('\'');
    in_key = in_key && (indent > key_indent || is_item);
    if (indent == 0 && bare.starts_with('[')) in_section = is_about_dependencies(bare);
    if (!in_key) {
      in_key = equals != std::string::npos && is_about_dependencies(bare.substr(0, equals));
      key_indent = indent;
    }
    if (bare.ends_with(',')) bare.pop_back();
    if (in_section || in_key || holds_requirement(bare)) lines.push_back(std::move(bare));
  }
  return lines;
}

/// It is code, so only plain bounds on versions are taken from it.
void read_setup(const std::string& text, Declarations& declared) {
  static const std::regex bounded(
      R"re((^|["'])([A-Za-z][\w.-]*(\[[\w,-]+\])?([=<>~!]=|<|>)\d[\w.*+,<>=!~]*)(["'],?|$))re");
  for (const std::string& line : declaring_lines(text)) {
    for (std::sregex_iterator match(line.begin(), line.end(), bounded), end; match != end; ++match)
      add((*match)[2], declared.optional, declared);
    if (std::string rest = std::regex_replace(line, bounded, ""); !rest.empty())
      declared.unread.insert(std::move(rest));
  }
}

void read_nothing_of(const std::string& text, Declarations& declared) {
  for (const std::string& line : lines_of(text)) {
    if (std::string bare = without_comment(line); !bare.empty()) declared.unread.insert(std::move(bare));
  }
}

}  // namespace

std::string package_name(std::string_view name) {
  return replace_all(replace_all(lower_case(name), "_", "-"), ".", "-");
}

std::optional<Requirement> read_requirement(std::string_view text) {
  const std::string whole = trim(text);
  const auto end = std::ranges::find_if(whole, [](unsigned char letter) {
    return std::isalnum(letter) == 0 && letter != '-' && letter != '_' && letter != '.';
  });
  if (whole.empty() || whole.size() > longest_requirement ||
      std::isalnum(static_cast<unsigned char>(whole.front())) == 0 ||
      (end != whole.end() && !mentions(" [(<>=!~;@", {&*end, 1})) ||
      whole.find_first_of(std::string_view("\n\r\0", 3)) != std::string::npos || mentions(whole, " --"))
    return std::nullopt;
  const std::string name(whole.begin(), end);
  if (name.ends_with(".whl") || name.ends_with(".tar.gz") || name.ends_with(".zip")) return std::nullopt;
  Requirement requirement{package_name(name), package_name(name) + std::string(end, whole.end())};
  if (requirement.names_url()) return requirement;
  const std::size_t marker = std::min(requirement.text.find(';'), requirement.text.size());
  requirement.text =
      replace_all(requirement.text.substr(0, marker), " ", "") + requirement.text.substr(marker);
  return requirement;
}

bool Requirement::names_url() const {
  return mentions(text, "@");
}

bool Requirement::is_pinned() const {
  return names_url() || std::ranges::any_of(caps(), [](const std::string& clause) {
           return clause.starts_with("==") && !clause.ends_with('*');
         });
}

std::set<std::string> Requirement::caps() const {
  const std::string versions = text.substr(0, text.find(';'));
  std::set<std::string> found;
  for (std::string& clause :
       split(versions.substr(std::min(versions.find_first_of("<>=!~"), versions.size())), ',')) {
    if (!clause.starts_with('>')) found.insert(std::move(clause));
  }
  return found;
}

bool is_lock_file(const fs::path& file) {
  const std::string name = file.filename();
  return name == "uv.lock" || name == "poetry.lock" || name == "pdm.lock" ||
         (name.starts_with("pylock.") && name.ends_with(".toml"));
}

bool may_declare_dependencies(const fs::path& file) {
  static const std::set<std::string> names{
      "pyproject.toml", "setup.py",     "setup.cfg",      "pixi.toml",       "pixi.lock",
      "Pipfile",        "Pipfile.lock", "conda-lock.yml", "environment.yml", "environment.yaml"};
  return names.contains(file.filename()) || is_lock_file(file) || is_requirements_file(file);
}

Declarations read_requirements_file(const std::string& text) {
  Declarations declared;
  const std::string plain = replace_all(replace_all(text, byte_order_mark, ""), "\r\n", "\n");
  for (std::string line : lines_of(replace_all(replace_all(plain, "\\\n", " "), "\t", " "))) {
    line = trim(line.substr(0, line.starts_with('#') ? 0 : std::min(line.find(" #"), line.find(" --hash"))));
    const std::size_t option_end =
        std::min(line.starts_with("--") ? line.find_first_of(" =") : 1, line.size() - 1) + 1;
    const std::string option =
        line.starts_with('-') ? trim(replace_all(line.substr(0, option_end), "=", "")) : "";
    const std::string value = option.empty() ? "" : trim(line.substr(option_end));
    if ((option == "-i" || option.ends_with("index-url")) && value.starts_with("http")) {
      declared.indexes.insert(value);
    } else if ((option == "-r" || option == "--requirement") && !mentions(value, "://")) {
      declared.included.insert(value);
    } else if ((option == "-c" || option == "--constraint") && !mentions(value, "://")) {
      declared.constraining.insert(value);
    } else if (!line.empty()) {
      add(line, declared.needed, declared);
    }
  }
  return declared;
}

Declarations read_declarations(const fs::path& file, const std::string& text) {
  Declarations declared;
  if (!may_declare_dependencies(file)) return declared;
  const std::string plain = replace_all(text, byte_order_mark, "");
  const bool is_toml = is_lock_file(file) || file.filename() == "pyproject.toml";
  const nlohmann::json toml = is_toml ? toml_as_json(plain) : nlohmann::json();
  if (is_requirements_file(file)) {
    declared = read_requirements_file(text);
    if (file.filename() != "requirements.txt")
      std::swap(declared.needed,
                mentions(file.filename().string(), "constraints") ? declared.locked : declared.optional);
  } else if (file.stem() == "setup") {
    read_setup(plain, declared);
  } else if (toml.is_null()) {
    read_nothing_of(plain, declared);
  } else if (is_lock_file(file)) {
    for (const char* list : {"/package", "/packages"}) {
      for (const nlohmann::json& package : items_at(toml, list)) read_locked_package(package, declared);
    }
  } else {
    read_pyproject(toml, declared);
  }
  return declared;
}

}  // namespace kernel_gate
