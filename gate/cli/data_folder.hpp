#pragma once

#include "gate/cli/command_line.hpp"
#include "gate/store/store.hpp"

namespace kernel_gate {

/// --data, for the dashboard's commands.
Option data_option();

Option database_option();

std::filesystem::path data_folder(const Arguments& arguments);
/// From --database or KERNEL_GATE_DATABASE. Empty for SQLite.
std::optional<std::string> database_url(const Arguments& arguments);
/// PostgreSQL if there is a URL, else SQLite in the folder.
std::unique_ptr<store::Store> open_store(const Arguments& arguments, store::IfAbsent if_absent);

}  // namespace kernel_gate
