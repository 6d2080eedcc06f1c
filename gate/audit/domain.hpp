#pragma once

#include <limits>
#include <string>

#include "gate/worker/values.hpp"

namespace kernel_gate::audit {

/// Which values an input may take.
struct Domain {
  enum class Kind {
    constant,
    scaled,      ///< Multiples of what make_inputs gave, which keeps symmetry, order and the like.
    discrete,    ///< Drawn from its own elements, or from the whole numbers of its range if it has one.
    continuous,  ///< Any numbers in its range. Zeros stay, unless all are, and so do infinities.
  };

  Kind kind = Kind::continuous;
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

/// "constant", "scaled", "positive" or "LOW..HIGH". Throws UsageError, which starts with `where`.
Domain parse_domain(const std::string& text, const std::string& where);

/// What a task has only one of.
struct Fixed {
  bool shape = false;
  bool strides = false;
};

/// Throws UsageError, which starts with `where`.
Fixed read_fixed(const std::vector<std::string>& words, const std::string& where);

/// For an input that has no declaration. Whole numbers in an order, such as masks and offsets, are constant.
Domain infer_domain(const Value& value);

}  // namespace kernel_gate::audit
