#pragma once

#include <span>

#include "gate/result/profile.hpp"

// What every format says about a profile.
namespace kernel_gate {

using Cells = std::vector<std::string>;

/// The first `most` that take any time, on a GPU there.
std::span<const ProfiledOp> shown_ops(const Profile& profile, std::size_t most);

/// "1.20 ms a call, over 200 traced calls. Peak memory: ..."
std::string describe_call(const Profile& profile);
/// Of a million items. Empty for a row without a batch.
std::string describe_cost(const Profile& profile, const ProfileRun& run);

/// What `shown_ops` leave of the call.
std::string describe_remainder(const Profile& profile, std::size_t most);

/// The GPU's gaps, copies and synchronisations, and what keeps the host busy. Empty on the CPU.
std::vector<std::string> describe_device(const Profile& profile);

/// "12.0 us, 2 calls: name"
std::string describe_work(const DeviceWork& work);

/// Titles, then the Amdahl table and the roofline for those of `shown_ops` that are hot.
std::vector<Cells> tabulate_limits(const Profile& profile, std::size_t most);

inline constexpr const char* limits_title =
    "The share of the call that goes if an op gets so much faster, and what limits it";

}  // namespace kernel_gate
