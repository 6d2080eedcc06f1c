#pragma once

#include <stop_token>

#include "gate/hosting/host.hpp"
#include "gate/system/descriptor.hpp"

namespace kernel_gate::hosting {

/// Runs each site's jobs, one at a time, until it is stopped. Of several servers with one data folder, only
/// one does. Never throws.
void keep_working(const Host& host, const std::stop_token& stop);

/// No descriptor while a server holds the folder.
Descriptor try_to_hold(const std::filesystem::path& folder);

}  // namespace kernel_gate::hosting
