#pragma once

#include "gate/store/sql.hpp"

// Uploads are stored in zlib's format.
namespace kernel_gate::store {

std::string deflated(std::string_view text);

/// From two columns: the size, and the packed bytes.
std::string read_inflated(sql::Rows& row);

}  // namespace kernel_gate::store
