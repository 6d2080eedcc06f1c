#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gate/result/vocabulary.hpp"
#include "gate/system/descriptor.hpp"

namespace kernel_gate {

/// How elements are encoded in shared memory. The floating-point types come first, from the coarsest.
enum class Storage {
  bfloat16,
  float16,
  float32,
  float64,
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64
};
template <>
struct Names<Storage> {
  static constexpr std::array all{"bfloat16", "float16", "float32", "float64", "bool",   "int8",  "int16",
                                  "int32",    "int64",   "uint8",   "uint16",  "uint32", "uint64"};
};

constexpr bool is_floating(Storage storage) {
  return storage <= Storage::float64;
}

std::size_t element_bytes(Storage storage);

/// "inputs[0]" for "inputs[0].grad", and any path that is no gradient's as it is.
constexpr std::string_view owner_of(std::string_view path) {
  constexpr std::string_view suffix = ".grad";
  return path.ends_with(suffix) ? path.substr(0, path.size() - suffix.size()) : path;
}

/// An audit abridges the tensors that have more elements than this.
inline constexpr std::size_t most_whole_elements = std::size_t{1} << 22U;
inline constexpr std::size_t samples_of_abridged = std::size_t{1} << 18U;

/// A worker that is given a value scales each element by a factor of a quarter to one, which these choose.
struct Variation {
  std::uint32_t seed = 0;
  std::uint32_t turn = 0;
  double spread = 0.5;  ///< How far below one the factors of an abridged value go.
};

/// One leaf of a workload's inputs or result: an array, a number, or the text of anything else.
struct Value {
  std::string path;   ///< As in Python: "result['logits']", "inputs[0].grad".
  std::string dtype;  ///< The framework's name; or "text" or "unreadable", whose bytes describe it.
  Storage storage = Storage::uint8;
  std::vector<std::size_t> shape;
  std::size_t offset = 0;
  std::string digest;  ///< Of its bytes, if they are many and its writer was asked.
  bool is_array = false;
  bool is_state = false;   ///< Held by a module or another object, whose layout may change freely.
  bool is_weight = false;  ///< State of a module or an optimiser.
  bool is_writable = false;
  bool takes_pattern = false;  ///< Whether its worker can apply a Variation, and repeat an abridged value.
  bool is_structured = false;  ///< It is abridged, and symmetric or with zeros in their places.
  /// If it is abridged, the elements in `bytes`: samples in their order, and then weighted sums of blocks
  /// that cover it. A worker that is given one repeats the samples.
  std::size_t held = 0;
  std::optional<Variation> variation;
  std::string subclass;    ///< Empty for the framework's own type.
  std::string layout;      ///< "on cuda with strides [1024, 1]"
  std::string_view bytes;  ///< Row-major. Set by Values, and valid while any copy of it lives.

  [[nodiscard]] std::size_t count() const { return bytes.size() / element_bytes(storage); }
  [[nodiscard]] bool is_abridged() const { return held > 0; }
  /// Whether its worker makes the elements from `bytes`, in the place of copying them.
  [[nodiscard]] bool is_pattern() const { return is_abridged() || variation; }
  [[nodiscard]] bool has_bytes_of(const Value& other) const {
    return bytes.size() == other.bytes.size() && (bytes.data() == other.bytes.data() || bytes == other.bytes);
  }
  [[nodiscard]] bool is_unreadable() const { return dtype == "unreadable"; }
  [[nodiscard]] bool is_text() const { return dtype == "text" || is_unreadable(); }
  [[nodiscard]] bool is_result() const { return path.starts_with("result"); }
  [[nodiscard]] bool is_gradient() const { return owner_of(path) != path; }
  /// "float32[8, 1024]"
  [[nodiscard]] std::string type() const;
};

/// Values in files in memory that the gate and a worker share. Copies share them too.
class Values {
  struct Mapping;

 public:
  struct Place {
    std::shared_ptr<const Mapping> mapping;
    std::size_t offset = 0;
  };
  /// By digest.
  using Known = std::map<std::string, Place>;

  /// The bytes with a digest that any Values hold now. A worker need not write these again: a model's weights
  /// are read a dozen times, and fresh memory is slow.
  static Known known();

  Values() = default;
  /// Seals the file against changes. Values with a `known` digest are not in it. Throws std::range_error if a
  /// value lies outside it.
  Values(Descriptor file, std::vector<Value> values, const Known& known = {});

  /// Copies values from anywhere into a new file.
  static Values pack(std::vector<Value> values);

  /// The same files, with some of its values, under any paths.
  [[nodiscard]] Values with(std::vector<Value> values) const;
  /// Consecutive parts of these sizes.
  [[nodiscard]] std::vector<Values> split(const std::vector<std::size_t>& sizes) const;
  /// Parts that each lie in one file.
  [[nodiscard]] std::vector<Values> split_by_file() const;

  [[nodiscard]] const std::vector<Value>& all() const { return values_; }
  [[nodiscard]] const Value* find(const std::string& path) const;
  /// For values that lie in one file.
  [[nodiscard]] int descriptor() const;
  /// False if that file's writer still has it mapped, and so can change it.
  [[nodiscard]] bool is_sealed() const;

 private:
  std::vector<std::shared_ptr<const Mapping>> mappings_;
  std::vector<Value> values_;
  std::map<std::string, std::size_t> index_by_path_;
};

}  // namespace kernel_gate
