#include "gate/audit/dimensions.hpp"

#include <algorithm>
#include <numeric>

namespace kernel_gate::audit {
namespace {

constexpr double most_elements = 1 << 22U;
constexpr std::size_t most_dimensions = 8;
constexpr std::size_t most_enlarged = 3;
// A smaller number among the arguments is more likely a kernel's width or a stride than a size.
constexpr std::size_t least_size_as_argument = 8;
constexpr std::size_t least_size_of_weights_alone = 16;

struct Axis {
  const SizedArray* array = nullptr;
  std::size_t index = 0;
};

/// Axes that change together.
struct Dimension {
  std::size_t own = 0;
  std::vector<Axis> axes;
  bool is_split_off = false;  ///< From others of the same size.
  std::size_t start = own;    ///< After scaling down.
  bool takes_odd = false;
  bool takes_double = false;

  [[nodiscard]] bool can_grow() const {
    return std::ranges::all_of(axes, [](const Axis& axis) { return axis.array->can_grow; });
  }
  /// Past the largest block that a kernel is likely to have, but work can grow with its square.
  [[nodiscard]] std::size_t beyond_any_block() const {
    return std::ranges::any_of(axes, [](const Axis& axis) { return axis.array->shape.size() > 2; }) ? 1027
                                                                                                    : 4099;
  }
};

using Sizes = std::vector<std::size_t>;

class Chooser {
 public:
  Chooser(const SizedInputs& inputs, const std::function<bool(const InputForm&)>& takes)
      : inputs_(inputs), takes_(takes) {}

  std::vector<InputForm> choose() {
    group_by_size();
    scale_down();
    if (!inputs_.weights) split_groups();
    for (std::size_t index = 0; index < dimensions_.size(); ++index) {
      Dimension& each = dimensions_[index];
      each.takes_odd = takes_alone(index, odd_beside(each, 0));
      each.takes_double = !each.takes_odd && each.can_grow() && takes_alone(index, 2 * each.start);
    }
    Sizes odd = starts();
    Sizes small = starts();
    for (std::size_t index = 0; index < dimensions_.size(); ++index) {
      const Dimension& each = dimensions_[index];
      if (!each.takes_odd) continue;
      // Distinct, so that a stride or a bound of the wrong axis shows.
      for (std::size_t step = 0; step == 0 || std::ranges::count(odd, odd[index]) > 1; ++step) {
        odd[index] = odd_beside(each, step);
        if (odd[index] == 1) break;
      }
      small[index] = (each.start * 3 / 8) | 1U;
    }
    if (!add(odd)) add_one_by_one(odd);
    add_larger(add(small) ? small : starts());
    return std::move(forms_);
  }

 private:
  void group_by_size() {
    const auto dimension_of = [&](std::size_t size) -> Dimension* {
      if (size < 2 || inputs_.fixed_sizes.contains(size)) return nullptr;
      const auto known = std::ranges::find(dimensions_, size, &Dimension::own);
      if (known != dimensions_.end()) return &*known;
      return dimensions_.size() < most_dimensions ? &dimensions_.emplace_back(Dimension{size}) : nullptr;
    };
    // Last axes first, since kernels loop over those.
    for (const SizedArray& array : inputs_.arrays) {
      for (std::size_t index = array.shape.size(); index-- > 0;) {
        if (Dimension* dimension = dimension_of(array.shape[index]))
          dimension->axes.push_back({&array, index});
      }
    }
    for (const SizedArray& weight : inputs_.weights.value_or(std::vector<SizedArray>{})) {
      for (const std::size_t size : weight.shape) {
        if (size >= least_size_of_weights_alone) dimension_of(size);
      }
    }
  }

  void scale_down() {
    constexpr std::size_t least_halved = 16;
    Sizes sizes = starts();
    if (sizes.empty() || count_elements(sizes) <= most_elements) return;
    // With room for odd sizes, since spikes and outliers lose their places in a tensor that is abridged.
    while (count_elements(sizes) > most_elements / 2 && std::ranges::max(sizes) >= least_halved)
      *std::ranges::max_element(sizes) /= 2;
    if (sizes == starts() || !takes_(form_of(sizes))) return;
    for (std::size_t index = 0; index < sizes.size(); ++index) dimensions_[index].start = sizes[index];
  }

  /// As the rows of a square matrix may change without its columns.
  void split_groups() {
    for (std::size_t group = 0, groups = dimensions_.size(); group < groups; ++group) {
      for (std::size_t index = std::min(dimensions_[group].axes.size(), most_dimensions); index-- > 0;) {
        if (dimensions_[group].axes.size() == 1 || dimensions_.size() == most_dimensions) break;
        const std::vector<Dimension> before = dimensions_;
        Dimension alone = dimensions_[group];
        alone.axes = {alone.axes[index]};
        alone.is_split_off = true;
        dimensions_[group].axes.erase(dimensions_[group].axes.begin() + static_cast<std::ptrdiff_t>(index));
        dimensions_.push_back(alone);
        if (!alone.can_grow() || !takes_alone(dimensions_.size() - 1, odd_beside(alone, 0)))
          dimensions_ = before;
      }
    }
  }

  static std::size_t odd_beside(const Dimension& dimension, std::size_t step) {
    if (dimension.can_grow()) return ((dimension.start + 1) | 1U) + 2 * step;
    return (dimension.start - std::min(dimension.start, 2 + 2 * step)) | 1U;
  }

  void add_one_by_one(const Sizes& wanted) {
    for (std::size_t index = 0; index < wanted.size() && forms_.size() < most_enlarged; ++index) {
      Sizes sizes = starts();
      sizes[index] = wanted[index];
      add(sizes);
    }
  }

  void add_larger(const Sizes& others) {
    for (std::size_t index = 0, added = 0; index < dimensions_.size() && added < most_enlarged; ++index) {
      const Dimension& each = dimensions_[index];
      if (!each.can_grow() || (!each.takes_odd && !each.takes_double)) continue;
      Sizes sizes = others;
      sizes[index] = std::max(2 * each.start + 3, each.beyond_any_block());
      if (added == 0 && !each.axes.empty()) end_just_past_block(sizes, index);
      if (count_elements(sizes) > most_elements / 4) sizes[index] = 2 * each.start + 3;
      if (each.takes_double) sizes[index] = 2 * each.start;
      added += count_elements(sizes) <= 4 * most_elements && add(sizes) ? 1 : 0;
    }
  }

  /// For a kernel that takes its tensor as one long row, if an odd size can do that.
  void end_just_past_block(Sizes& sizes, std::size_t index) const {
    constexpr std::size_t block = 1024;
    const std::string& path = dimensions_[index].axes.front().array->path;
    for (Sizes tried = sizes; tried[index] < sizes[index] + block; tried[index] += 2) {
      const std::vector<std::size_t> shape = form_of(tried).shapes.at(path);
      if (std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies()) % block != 1)
        continue;
      sizes = tried;
      return;
    }
  }

  bool add(const Sizes& sizes) {
    InputForm form = form_of(sizes);
    if (sizes == starts() || !takes_(form)) return false;
    forms_.push_back(std::move(form));
    return true;
  }

  [[nodiscard]] bool takes_alone(std::size_t index, std::size_t size) const {
    Sizes sizes = starts();
    sizes[index] = size;
    return takes_(form_of(sizes));
  }

  [[nodiscard]] Sizes starts() const {
    Sizes sizes;
    std::ranges::transform(dimensions_, std::back_inserter(sizes), &Dimension::start);
    return sizes;
  }

  [[nodiscard]] InputForm form_of(const Sizes& sizes) const {
    InputForm form;
    for (const SizedArray& array : inputs_.arrays) form.shapes[array.path] = array.shape;
    for (std::size_t index = 0; index < sizes.size(); ++index) {
      const Dimension& each = dimensions_[index];
      for (const Axis& axis : each.axes) form.shapes[axis.array->path][axis.index] = sizes[index];
      if (!each.is_split_off && each.own >= least_size_as_argument && sizes[index] != each.own)
        form.sizes[each.own] = sizes[index];
    }
    return form;
  }

  [[nodiscard]] double count_elements(const Sizes& sizes) const {
    InputForm form = form_of(sizes);
    for (const SizedArray& weight : inputs_.weights.value_or(std::vector<SizedArray>{})) {
      for (std::size_t& size : form.shapes[weight.path] = weight.shape)
        size = form.sizes.contains(size) ? form.sizes[size] : size;
    }
    double sum = 0;
    for (const auto& [path, shape] : form.shapes) {
      double product = 1;
      for (const std::size_t size : shape) product *= static_cast<double>(size);
      sum += product;
    }
    return sum;
  }

  const SizedInputs& inputs_;
  const std::function<bool(const InputForm&)>& takes_;
  std::vector<Dimension> dimensions_;
  std::vector<InputForm> forms_;
};

}  // namespace

std::vector<InputForm> choose_sizes(const SizedInputs& inputs,
                                    const std::function<bool(const InputForm&)>& takes) {
  return Chooser(inputs, takes).choose();
}

}  // namespace kernel_gate::audit
