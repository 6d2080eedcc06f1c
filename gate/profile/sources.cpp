#include "gate/profile/sources.hpp"

#include <utf8.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "gate/profile/op_catalog.hpp"
#include "gate/system/secrets.hpp"
#include "gate/system/text.hpp"
#include "gate/worker/sandboxed_files.hpp"

namespace kernel_gate {
namespace {

constexpr std::size_t largest_source_bytes = std::size_t{16} << 20U;
constexpr std::size_t longest_text = 160;

bool is_part_of_name(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

/// Whether the line has `function(`, as a whole word.
bool has_call_of(std::string_view line, const std::string& function) {
  const std::string call = function + "(";
  for (auto start = line.find(call); start != std::string_view::npos; start = line.find(call, start + 1)) {
    if (start == 0 || !is_part_of_name(line[start - 1])) return true;
  }
  return false;
}

}  // namespace

std::vector<const SourceLine*> Place::lines() const {
  std::vector<const SourceLine*> all;
  if (source != nullptr) all.push_back(source);
  for (const CallingLine* frame = caller; frame != nullptr; frame = frame->caller) all.push_back(frame->line);
  return all;
}

Sources::Sources(const Snapshot& snapshot, const std::vector<fs::path>& import_roots,
                 const fs::path& generated, const Sandbox* sandbox)
    : snapshot_(snapshot), sandbox_(sandbox), own_paths_{snapshot.root} {
  std::error_code absent;
  generated_ = fs::weakly_canonical(generated, absent);
  // A build may install other people's packages beside its own.
  std::set<fs::path> names;
  for (const fs::path file : snapshot.files) {
    if (file.extension() == ".py") names.insert(file.begin(), file.end());
  }
  for (const fs::path& root : import_roots) {
    if (is_within(root, snapshot.root)) continue;
    for (const fs::directory_entry& entry : fs::directory_iterator(root, absent)) {
      if (names.contains(entry.path().filename()))
        own_paths_.push_back(fs::weakly_canonical(entry.path(), absent));
    }
  }
}

void Sources::add_packages(const std::vector<fs::path>& entries) {
  packages_ = entries;
  own_paths_.insert(own_paths_.end(), entries.begin(), entries.end());
}

std::vector<std::string> Sources::traced_paths() const {
  std::vector<std::string> paths(own_paths_.begin(), own_paths_.end());
  paths.push_back(generated_);
  return paths;
}

std::string Sources::read(const fs::path& file) const {
  if (sandbox_ != nullptr && is_generated(file))
    return read_within(sandbox_->writable_from_outside(), file.lexically_relative(generated_.parent_path()),
                       largest_source_bytes);
  // The name is the workload's word, and code in a sandbox must not have the user's other files quoted.
  std::error_code absent;
  const fs::path real = fs::canonical(file, absent);
  if (absent) return "";
  const auto holds_it = [&](const fs::path& folder) {
    return is_within(real, fs::weakly_canonical(folder, absent));
  };
  if (sandbox_ != nullptr && std::ranges::none_of(own_paths_, holds_it)) return "";
  return read_start(real, largest_source_bytes).value_or("");
}

const std::vector<std::string>& Sources::lines_of(const fs::path& file) {
  const auto [entry, is_new] = texts_.try_emplace(file);
  if (!is_new) return entry->second;
  std::istringstream text(read(file));
  for (std::string line; std::getline(text, line);) entry->second.push_back(trim(line));
  return entry->second;
}

std::string Sources::repository_path(const fs::path& file) const {
  for (const fs::path& own : own_paths_) {
    if (!is_within(file, own)) continue;
    if (own == snapshot_.root) return file.lexically_relative(own);
    const std::string installed = file.lexically_relative(own.parent_path());
    if (is_within_any(file, packages_)) return package_prefix + installed;
    const auto original = std::ranges::find_if(snapshot_.files, [&](const std::string& path) {
      return path == installed || path.ends_with("/" + installed);
    });
    return original == snapshot_.files.end() ? installed : *original;
  }
  return file.filename();
}

fs::path Sources::locate(const std::string& file) const {
  for (const fs::path& entry : file.starts_with(package_prefix) ? packages_ : std::vector<fs::path>{}) {
    fs::path installed = entry.parent_path() / file.substr(std::string_view(package_prefix).size());
    if (is_within(installed, entry)) return installed;
  }
  return snapshot_.root / file;
}

std::set<std::string> Sources::files_seen() const {
  std::set<std::string> files;
  for (const auto& [file, lines] : texts_) {
    if (!is_generated(file)) files.insert(repository_path(file));
  }
  return files;
}

const CallingLine* Sources::as_caller(const Place& place) {
  return place.source == nullptr ? nullptr : &*callers_.insert({place.source, place.caller}).first;
}

const SourceLine* Sources::line(const fs::path& file, int number) {
  const auto [entry, is_new] = lines_.try_emplace({file, number});
  if (!is_new) return &entry->second;
  const std::vector<std::string>& lines = lines_of(file);
  const bool is_there = number > 0 && number <= std::ssize(lines);
  std::string text = is_there ? redact(lines[static_cast<std::size_t>(number) - 1]) : "";
  if (text.size() > longest_text) {
    text = utf8::replace_invalid(text).substr(0, longest_text);
    text.replace(utf8::find_invalid(text.begin(), text.end()), text.end(), "...");  // A character may be cut.
  }
  entry->second = {repository_path(file), std::max(number, 1), std::move(text)};
  return &entry->second;
}

const SourceLine* Sources::line_in(const std::string& stack_trace) {
  const SourceLine* innermost = nullptr;
  const std::string_view before = "File \"";
  const std::string_view between = "\", line ";
  for (const std::string& frame : split(stack_trace, '\n')) {
    const auto start = frame.find(before);
    const auto end = frame.find(between, start);
    if (end == std::string::npos) continue;
    const fs::path file =
        fs::path(frame.substr(start + before.size(), end - start - before.size())).lexically_normal();
    if (is_within_any(file, own_paths_))
      innermost = line(file, static_cast<int>(std::strtol(&frame[end + between.size()], nullptr, 10)));
  }
  return innermost;
}

const SourceLine* Sources::kernel_definition(const std::string& function) {
  constexpr std::size_t longest_signature = 3;  // In lines, up to the name.
  for (const std::string& path : snapshot_.files) {
    if (!path.ends_with(".cu") && !path.ends_with(".cuh")) continue;
    const std::vector<std::string>& lines = lines_of(snapshot_.root / path);
    std::size_t signature_end = 0;
    for (std::size_t index = 0; index < lines.size(); ++index) {
      if (lines[index].find("__global__") != std::string::npos) signature_end = index + longest_signature;
      if (index < signature_end && has_call_of(lines[index], function))
        return line(snapshot_.root / path, static_cast<int>(index) + 1);
    }
  }
  return nullptr;
}

const SourceLine* Sources::native_line(const std::string& name, const std::string& workload) {
  const auto [entry, is_new] = native_lines_.try_emplace(workload + " " + name, nullptr);
  if (!is_new) return entry->second;
  const std::string qualified = bare_name(name.substr(0, name.find('<')));
  const std::string function = qualified.substr(qualified.rfind(':') + 1);
  if (!name.starts_with("aten::")) return entry->second = kernel_definition(function);
  const std::vector<std::string>& lines = lines_of(snapshot_.root / workload);
  const auto calls_it = [&](const std::string& text) {
    return has_call_of(text, function) || mentions(text, function + "_");
  };
  if (std::ranges::count_if(lines, calls_it) != 1) return nullptr;
  return entry->second = line(snapshot_.root / workload,
                              static_cast<int>(std::ranges::find_if(lines, calls_it) - lines.begin()) + 1);
}

}  // namespace kernel_gate
