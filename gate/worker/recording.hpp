#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/timer/trace_format.hpp"

namespace kernel_gate {

using Shape = std::vector<std::int64_t>;

/// An argument or a result of an op. A list of tensors counts as several.
struct Operand {
  bool is_tensor = false;
  std::string dtype;  ///< As in the configuration, "float32"; empty if it is not known.
  Shape shape;
  Shape strides;      ///< Empty if they are not known.
  std::string value;  ///< Of a scalar or a list of them, as Python prints it.

  auto operator<=>(const Operand&) const = default;
};

/// What all calls of an op with the same operands share.
struct OpForm {
  std::string name;  ///< "aten::mm", or ONNX's "Gemm".
  std::string node;  ///< Its name in an ONNX graph.
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;  ///< Only ONNX Runtime tells them.

  auto operator<=>(const OpForm&) const = default;
};

struct OpEvent {
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::size_t form = 0;
  std::int64_t sequence = -1;  ///< Autograd's number, which a backward op shares with its forward one.
  bool is_backward = false;
};

/// What one worker traced. Times are as in trace_format.hpp.
struct Recording {
  std::vector<trace::Call> calls;
  std::vector<trace::LineMark> marks;       ///< In order of time.
  std::vector<trace::DeviceRecord> device;  ///< In order of their start.
  std::vector<std::string> names;           ///< Of the marks' files and the device records.
  std::vector<std::string> modules;         ///< Of the marks.
  std::vector<OpForm> forms;
  std::vector<OpEvent> ops;                         ///< In order of their start, outer ones first.
  std::map<std::string, std::string> stack_traces;  ///< By ONNX node.
};

/// Throws std::runtime_error unless the bytes are a whole trace of the timer library's.
Recording read_recording(std::string_view bytes);

/// Adds the ops in a Chrome trace of PyTorch's or ONNX Runtime's. The latter's times count from `start`.
/// Throws std::runtime_error if it is no such trace.
void add_ops(Recording& recording, std::string_view chrome_trace, std::int64_t start);

}  // namespace kernel_gate
