#include "gate/optimize/job_folder.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "gate/judge/judge.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/git.hpp"
#include "gate/system/hash.hpp"
#include "gate/system/json.hpp"
#include "gate/system/secrets.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::optimize {
namespace {

constexpr std::size_t largest_stored_bytes = std::size_t{512} << 20U;
constexpr const char* job_name = "job.json";
constexpr const char* origin_name = "origin.json";

std::string read_stored(const fs::path& file) {
  return read_input_file(file, largest_stored_bytes);
}

}  // namespace

fs::path state_folder(const fs::path& directory) {
  const auto state = user_folder("XDG_STATE_HOME", ".local/state");
  if (!state) throw UsageError("There is no place to keep jobs. Set HOME or XDG_STATE_HOME.");
  const fs::path root =
      Git(directory).ask({"rev-parse", "--show-toplevel"}).value_or(fs::canonical(directory));
  return fs::absolute(*state) / "projects" / hash_text(root.string());
}

JobFolder JobFolder::for_new(const fs::path& directory, const std::string& id) {
  if (!is_uuid(id)) throw UsageError("--id: give a UUID, or leave it out.");
  JobFolder folder(state_folder(directory) / "jobs" / lower_case(id));
  if (folder.exists())
    throw UsageError(fmt::format("There is a job {} already. Pass --resume to go on with it.", id));
  return folder;
}

JobFolder JobFolder::for_purpose(const fs::path& directory, const std::string& purpose) {
  std::string id = hash_text(purpose);
  for (const std::size_t place : {8U, 13U, 18U, 23U}) id.insert(place, "-");
  return JobFolder(state_folder(directory) / "jobs" / id);
}

std::vector<JobFolder> JobFolder::list(const fs::path& directory) {
  std::vector<JobFolder> folders;
  for (const fs::path& path : newest_first(state_folder(directory) / "jobs")) {
    if (JobFolder folder(path); folder.exists()) folders.push_back(std::move(folder));
  }
  return folders;
}

std::optional<JobFolder> JobFolder::only_one_in(const fs::path& state_home) {
  for (const fs::path& project : newest_first(state_home / "kernel-gate/projects")) {
    for (const fs::path& path : newest_first(project / "jobs")) {
      if (JobFolder folder(path); folder.exists()) return folder;
    }
  }
  return std::nullopt;
}

std::size_t JobFolder::prune(const fs::path& directory, std::optional<std::int64_t> days) {
  std::size_t count = 0;
  for (const JobFolder& folder : list(directory)) {
    const std::int64_t kept = days.value_or(whole_at(
        parse_json(read_start(folder.path_ / origin_name, largest_stored_bytes).value_or("")), "/keep_days"));
    std::error_code gone;
    const auto changed = fs::last_write_time(folder.path_ / job_name, gone);
    if (gone || kept <= 0 || fs::file_time_type::clock::now() - changed < std::chrono::days(kept)) continue;
    if (const Descriptor lock = try_lock(folder.path_ / "lock", LockKind::exclusive)) {
      remove_tree(folder.path_);
      ++count;
    }
  }
  return count;
}

JobFolder JobFolder::find(const fs::path& directory, const std::string& id) {
  std::vector<JobFolder> folders = list(directory);
  const std::string start = lower_case(trim(id));
  if (start == "last" && !folders.empty()) return std::move(folders.front());
  std::erase_if(folders,
                [&](const JobFolder& each) { return start.empty() || !each.id().starts_with(start); });
  if (folders.size() == 1) return std::move(folders.front());
  throw UsageError(
      fmt::format("{} of this repository has an id that starts with '{}'. `kernel-gate jobs` lists them.",
                  folders.empty() ? "No job" : "More than one job", id));
}

bool JobFolder::exists() const {
  return entry_exists(path_ / job_name);
}

void JobFolder::claim() {
  constexpr int attempts = 10;  // A reader holds the lock for an instant.
  require_writable(path_ / job_name);
  fs::permissions(path_, fs::perms::owner_all);
  for (int attempt = 0; attempt < attempts && !lock_; ++attempt) {
    if (attempt > 0) usleep(20'000);
    lock_ = try_lock(path_ / "lock", LockKind::exclusive);
  }
  if (!lock_) throw UsageError(fmt::format("Job {} is running. Wait for it, or stop it.", id()));
}

Optimization JobFolder::read() const {
  const bool is_idle = lock_ || try_lock(path_ / "lock", LockKind::shared);
  Optimization job = read_job_json(read_stored(path_ / job_name), (path_ / job_name).string(), judge);
  if (job.state == JobState::running && is_idle) {
    job.state = JobState::stopped;
    job.ending = "It was killed.";
  }
  return job;
}

Optimization JobFolder::read_with_sources() const {
  Optimization job = read();
  job.original = read_source(0);
  for (Candidate& candidate : job.candidates) {
    if (!candidate.diff.empty()) candidate.source = read_source(candidate.number);
  }
  return job;
}

std::string JobFolder::read_source(int candidate) const {
  return read_stored(source_of(candidate));
}

JobOrigin JobFolder::read_origin() const {
  const nlohmann::json json = parse_json(read_stored(path_ / origin_name));
  JobOrigin origin{.directory = text_at(json, "/directory"),
                   .file = text_at(json, "/file"),
                   .conditions = text_at(json, "/conditions"),
                   .keep_days = whole_at(json, "/keep_days")};
  for (const nlohmann::json& flag : items_at(json, "/flags"))
    origin.flags[text_at(flag, "/name")].push_back(text_at(flag, "/value"));
  return origin;
}

fs::path JobFolder::source_of(int candidate) const {
  return path_ / fmt::format("source-{}.txt", candidate);
}

fs::path JobFolder::verification_of(int candidate) const {
  return path_ / fmt::format("verification-{}.json", candidate);
}

void JobFolder::save(Optimization& job) const {
  if (!exists()) write_output_file(source_of(0), job.original);
  if (!job.candidates.empty() && !job.candidates.back().source.empty())
    write_output_file(source_of(job.candidates.back().number), job.candidates.back().source);
  ++job.revision;
  write_output_file(path_ / job_name, redact(write_job_json(job)));
}

void JobFolder::save(const JobOrigin& origin) const {
  nlohmann::json flags = nlohmann::json::array();
  for (const auto& [name, values] : origin.flags) {
    for (const std::string& value : values) flags.push_back({{"name", name}, {"value", redact(value)}});
  }
  write_output_file(path_ / origin_name, dump_json({{"directory", origin.directory},
                                                    {"file", origin.file},
                                                    {"conditions", origin.conditions},
                                                    {"keep_days", origin.keep_days},
                                                    {"flags", flags}}));
}

}  // namespace kernel_gate::optimize
