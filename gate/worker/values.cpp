#include "gate/worker/values.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <mutex>

namespace kernel_gate {

std::size_t element_bytes(Storage storage) {
  constexpr std::array<std::size_t, Names<Storage>::all.size()> sizes{2, 2, 4, 8, 1, 1, 2, 4, 8, 1, 2, 4, 8};
  return sizes.at(static_cast<std::size_t>(storage));
}

std::string Value::type() const {
  return shape.empty() || is_text() ? dtype : fmt::format("{}[{}]", dtype, fmt::join(shape, ", "));
}

struct Values::Mapping {
  explicit Mapping(Descriptor shared) : file(std::move(shared)) {
    // Reading a file that had shrunk would kill the gate.
    fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW);
    if ((fcntl(file.get(), F_GET_SEALS) & F_SEAL_SHRINK) == 0)
      throw std::range_error("the shared memory cannot be sealed");
    fcntl(file.get(), F_ADD_SEALS, F_SEAL_WRITE);
    size = file.file_size();
    if (size > 0) start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (start == MAP_FAILED) throw_system_error("map a workload's tensors");
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    if (size > 0) munmap(start, size);
  }

  [[nodiscard]] std::string_view memory() const { return {static_cast<const char*>(start), size}; }
  [[nodiscard]] bool holds(const Value& value) const {
    return value.offset <= size && value.bytes.data() == memory().substr(value.offset).data();
  }

  Descriptor file;
  std::size_t size = 0;
  void* start = nullptr;
  std::map<std::string, std::size_t> offsets_by_digest;

  static inline std::mutex mutex_of_living;
  static inline std::vector<std::weak_ptr<const Mapping>> living;  ///< Those with digests.
};

Values::Known Values::known() {
  Known known;
  const std::scoped_lock lock(Mapping::mutex_of_living);
  std::erase_if(Mapping::living, [](const auto& each) { return each.expired(); });
  for (const auto& each : Mapping::living) {
    if (const auto mapping = each.lock()) {
      for (const auto& [digest, offset] : mapping->offsets_by_digest)
        known.insert({digest, {mapping, offset}});
    }
  }
  return known;
}

Values::Values(Descriptor file, std::vector<Value> values, const Known& known) : values_(std::move(values)) {
  const auto own = std::make_shared<Mapping>(std::move(file));
  mappings_.push_back(own);
  for (std::size_t index = 0; index < values_.size(); ++index) {
    Value& value = values_[index];
    std::string_view memory = own->memory();
    if (const auto earlier = known.find(value.digest); earlier != known.end()) {
      const auto& [mapping, offset] = earlier->second;
      if (std::ranges::count(mappings_, mapping) == 0) mappings_.push_back(mapping);
      memory = mapping->memory();
      value.offset = offset;
    } else if (!value.digest.empty()) {
      own->offsets_by_digest.emplace(value.digest, value.offset);
    }
    std::size_t length = element_bytes(value.storage);
    bool overflows = false;
    for (const std::size_t extent : value.is_abridged() ? std::vector{value.held} : value.shape)
      overflows |= __builtin_mul_overflow(length, extent, &length);
    if (overflows || value.offset > memory.size() || length > memory.size() - value.offset) {
      throw std::range_error(value.path + " lies outside the shared memory");
    }
    value.bytes = memory.substr(value.offset, length);
    index_by_path_.emplace(value.path, index);
  }
  const std::scoped_lock lock(Mapping::mutex_of_living);
  if (!own->offsets_by_digest.empty()) Mapping::living.push_back(own);
}

Values Values::pack(std::vector<Value> values) {
  Descriptor file = memory_file();
  std::size_t offset = 0;
  for (Value& value : values) {
    if (!file.write_all(value.bytes)) throw_system_error("write to shared memory");
    value.digest.clear();
    value.offset = std::exchange(offset, offset + value.bytes.size());
  }
  return {std::move(file), std::move(values)};
}

Values Values::with(std::vector<Value> values) const {
  Values part;
  part.mappings_ = mappings_;
  part.values_ = std::move(values);
  for (std::size_t index = 0; index < part.values_.size(); ++index)
    part.index_by_path_.emplace(part.values_[index].path, index);
  return part;
}

std::vector<Values> Values::split(const std::vector<std::size_t>& sizes) const {
  std::vector<Values> parts;
  auto start = values_.begin();
  for (const std::size_t size : sizes) {
    const auto end = start + static_cast<std::ptrdiff_t>(size);
    parts.push_back(with({std::exchange(start, end), end}));
  }
  return parts;
}

std::vector<Values> Values::split_by_file() const {
  std::vector<Values> parts;
  for (const auto& mapping : mappings_) {
    std::vector<Value> held;
    std::ranges::copy_if(values_, std::back_inserter(held),
                         [&](const Value& value) { return mapping->holds(value); });
    if (!held.empty()) parts.emplace_back(with(std::move(held))).mappings_ = {mapping};
  }
  return parts;
}

bool Values::is_sealed() const {
  constexpr int seals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE;
  return (fcntl(descriptor(), F_GET_SEALS) & seals) == seals;
}

const Value* Values::find(const std::string& path) const {
  const auto found = index_by_path_.find(path);
  return found == index_by_path_.end() ? nullptr : &values_[found->second];
}

int Values::descriptor() const {
  return mappings_.front()->file.get();
}

}  // namespace kernel_gate
