#include "gate/cli/data_folder.hpp"

#include "gate/result/usage_error.hpp"
#include "gate/system/environment.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {

Option data_option() {
  return {"--data", "DIR", "The dashboard's folder (default: ~/.local/share/kernel-gate)"};
}

std::filesystem::path data_folder(const Arguments& arguments) {
  const auto given = arguments.one("--data");
  const auto folder = given ? *given : user_folder("XDG_DATA_HOME", ".local/share").value_or("").string();
  if (folder.empty()) throw UsageError("Pass the dashboard's folder as --data DIR.");
  return std::filesystem::absolute(folder).lexically_normal();
}

Option database_option() {
  return {"--database", "URL", "A postgresql:// URL, in the place of SQLite (default: KERNEL_GATE_DATABASE)"};
}

std::optional<std::string> database_url(const Arguments& arguments) {
  const auto given = arguments.one("--database") ? arguments.one("--database")
                                                 : environment_variable("KERNEL_GATE_DATABASE");
  if (!given) return std::nullopt;
  std::string url = trim(*given);
  if (!url.starts_with("postgresql://") && !url.starts_with("postgres://"))
    throw UsageError(
        "--database takes a URL such as postgresql://user@host/name. For SQLite, pass only --data.");
  return url;
}

std::unique_ptr<store::Store> open_store(const Arguments& arguments, store::IfAbsent if_absent) {
  const auto url = database_url(arguments);
  return url ? store::open_postgres_store(*url) : store::open_sqlite_store(data_folder(arguments), if_absent);
}

}  // namespace kernel_gate
