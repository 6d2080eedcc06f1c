#pragma once

#include "gate/profile/stretches.hpp"

namespace kernel_gate {

struct PieceOfWork {
  std::string name;
  bool is_kernel = false;
  double seconds = 0;  ///< Time in which several ran is shared between them.
};

/// One call of an op, with the small ops that it used; or all that one place did outside ops; or the final
/// wait.
struct Piece {
  OpKind kind = OpKind::op;
  std::string name;
  std::string within;
  const OpForm* form = nullptr;        ///< Null unless a framework named it.
  const OpForm* outer_form = nullptr;  ///< Of the outermost op that it is in, or is.
  Place place;
  Place ran_at;              ///< It differs for a backward op, and once a line has been inferred.
  bool is_compiled = false;  ///< So that `place` is at best where the compiled function was called.
  std::size_t step = 0;      ///< Shared by the pieces of one outermost op, and rising with time.
  double calls = 1;
  double seconds = 0;          ///< Self time on the host.
  double tracing_seconds = 0;  ///< What tracing is expected to have added to that.
  double synchronisations = 0;
  double synchronisation_seconds = 0;
  std::vector<PieceOfWork> work;  ///< On the GPU.
};

/// Divides a call's time, without overlap or rest. Ops come in order of time.
std::vector<Piece> divide_call(const trace::Call& call, const Recording& recording, Sources& sources);

}  // namespace kernel_gate
