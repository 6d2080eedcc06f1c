#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace kernel_gate {

/// Libraries stay open for the life of the process.
inline void* open_library(const char* name) {
  void* library = dlopen(name, RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return library;
}

template <typename Signature>
Signature* find_function(void* library, const char* name) {
  void* function = dlsym(library, name);
  if (function == nullptr) throw std::runtime_error(std::string("the installed libraries lack ") + name);
  return reinterpret_cast<Signature*>(function);
}

/// Calls a function of NVIDIA's, all of which return 0 on success. The arguments must have its exact types.
template <typename... Arguments>
int try_function(void* library, const char* name, Arguments... arguments) {
  return find_function<int(Arguments...)>(library, name)(arguments...);
}

}  // namespace kernel_gate
