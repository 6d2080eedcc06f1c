#include "gate/audit/oracle.hpp"

#include <list>

#include "gate/audit/referee.hpp"
#include "gate/check/elements.hpp"

namespace kernel_gate::audit {

void Oracle::serve(const Cell& cell, const InputSet& inputs, const Abridging& abridging) {
  has_failed_ = cell.configuration.dtype == "float64";
  is_prepared_ = false;
  cell_ = cell;
  inputs_ = &inputs;
  abridging_ = abridging;
}

std::optional<Values> Oracle::outputs_for(const FreshCall& call, const std::set<std::string>& written) {
  try {
    if (!has_failed_ && !is_prepared_) prepare(written);
    if (has_failed_) return std::nullopt;
    return call_afresh(*worker_, {widened(call.inputs), call.seed}, plain_clock(cell_));
  } catch (const WorkerFailed&) {
    has_failed_ = true;
    worker_.reset();  // It may have run out of memory, which the others need.
    return std::nullopt;
  }
}

void Oracle::prepare(const std::set<std::string>& written) {
  if (!worker_) worker_ = start_();
  Cell wide = cell_;
  // Weights that are not written must be drawn as the reference drew them.
  if (!cell_.form.weights_seed || !inputs_->has_abridged()) wide.configuration.dtype = "float64";
  if (!worker_->attempt([&] { worker_->make_raw_inputs(wide); })) worker_->make_raw_inputs(cell_);
  worker_->widen_inputs(Storage::float64);
  abridge(*worker_, abridging_);
  const Values own = worker_->read_inputs();
  for (const Value& value : inputs_->start().all()) {
    const Value* twin = own.find(value.path);
    has_failed_ = twin == nullptr || twin->shape != value.shape ||
                  is_floating(twin->storage) != is_floating(value.storage);
    has_failed_ = has_failed_ || (is_floating(twin->storage) && twin->storage != Storage::float64);
    if (has_failed_) return;
    storages_[value.path] = twin->storage;
  }
  worker_->write_inputs(widened(inputs_->start()));
  worker_->adapt();
  prepare_fresh_calls(*worker_, written, worker_->has_before_call());
  is_prepared_ = true;
}

Values Oracle::widened(const Values& values) const {
  std::list<std::string> buffers;
  std::vector<Value> wide = values.all();
  std::array<double, 1024> room{};
  for (Value& value : wide) {
    const Storage storage = storages_.at(value.path);
    if (storage == value.storage || value.is_pattern()) continue;  // A pattern is widened once it is made.
    std::string& bytes = buffers.emplace_back();
    bytes.reserve(value.count() * element_bytes(storage));
    for (std::size_t start = 0; start < value.count(); start += room.size())
      append_elements(read_elements(value, start, room), storage, bytes);
    value.storage = storage;
    value.bytes = bytes;
  }
  return Values::pack(std::move(wide));
}

}  // namespace kernel_gate::audit
