#pragma once

#include <optional>
#include <string>

#include "gate/config/config.hpp"
#include "gate/pipeline/request.hpp"
#include "gate/system/git.hpp"

namespace kernel_gate {

/// The configuration file in a working tree's root. Throws UsageError if it has both spellings.
std::optional<std::string> find_config_file(const std::filesystem::path& root);

/// `--config`; else the file at `head_commit`, if one is given and has it; else the working tree's; else
/// defaults.
Config load_head_config(const Git& repository, const Request& request,
                        const std::optional<std::string>& head_commit);

/// Only to tell which rows were removed, so a file that is missing or wrong at base gives nothing.
std::optional<Config> load_base_config(const Git& repository, const Request& request,
                                       const std::string& base_commit);

/// The request's flags, with workload paths relative to the repository's root.
Config rooted_flags(const Git& repository, const Request& request);

}  // namespace kernel_gate
