// The workload behind every saved or exported model under `libtorch`. LibTorch has no stable C++ interface,
// so this is compiled against the user's copy.
#include <torch/csrc/jit/serialization/import.h>

#if __has_include(<torch/csrc/inductor/aoti_package/model_package_loader.h>)
#include <torch/csrc/inductor/aoti_package/model_package_loader.h>
#define KERNEL_GATE_LOADS_PACKAGES
#endif

namespace {

using Tensors = std::vector<at::Tensor>;

std::function<Tensors(const Tensors&)> model;

void flatten(const c10::IValue& value, Tensors& tensors) {
  if (value.isTensor()) {
    tensors.push_back(value.toTensor());
  } else if (value.isTuple()) {
    for (const c10::IValue& item : value.toTupleRef().elements()) flatten(item, tensors);
  } else if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) flatten(item, tensors);
  } else if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict()) flatten(entry.value(), tensors);
  }
}

void open_script(const char* path, const char* device) {
  model = [module = torch::jit::load(path, c10::Device(device))](const Tensors& inputs) mutable {
    Tensors outputs;
    flatten(module.forward({inputs.begin(), inputs.end()}), outputs);
    return outputs;
  };
}

void open_package([[maybe_unused]] const char* path) {
#ifdef KERNEL_GATE_LOADS_PACKAGES
  model = [loader = std::make_shared<torch::inductor::AOTIModelPackageLoader>(path)](const Tensors& inputs) {
    return loader->run(inputs);
  };
#else
  throw std::runtime_error("This PyTorch cannot load AOTInductor's packages. Upgrade it to 2.6 or later");
#endif
}

}  // namespace

/// The shim makes them.
Tensors make_inputs(std::int64_t /*batch_size*/, const std::string& /*dtype*/,
                    const std::string& /*device*/) {
  return {};
}

Tensors run(const Tensors& inputs) {
  const at::NoGradGuard no_gradients;
  return model(inputs);
}

#include "bridge.hpp"

KERNEL_GATE_EXPORT const char* kg_open_model(const char* path, int is_package, const char* device) {
  return kernel_gate::bridge::error_of(
      [&] { is_package != 0 ? open_package(path) : open_script(path, device); });
}
