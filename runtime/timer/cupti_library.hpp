#pragma once

#include <cupti.h>

#include <string_view>

#include "gate/system/shared_library.hpp"

// Failures throw std::runtime_error.
namespace kernel_gate::timer {

/// See kg_open_cupti.
void load_cupti(std::string_view folders);
void* cupti_library();
void require_cupti_success(int result, const char* name);

template <typename... Arguments>
void call_cupti(const char* name, Arguments... arguments) {
  require_cupti_success(try_function(cupti_library(), name, arguments...), name);
}

/// Takes the process's one subscription, unless it has that already, whose callback then stays. Fails if
/// another profiler holds it.
CUpti_SubscriberHandle subscribe(CUpti_CallbackFunc callback);

/// `read` gets every activity record, on a thread of CUPTI's, and returns whether it was whole.
void receive_activity(bool (*read)(const CUpti_Activity*));

/// Delivers the records so far. False if any has been lost since the last time.
bool flush_activity();

}  // namespace kernel_gate::timer
