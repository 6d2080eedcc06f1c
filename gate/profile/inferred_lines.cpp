#include "gate/profile/inferred_lines.hpp"

#include <set>

#include "gate/profile/op_catalog.hpp"
#include "gate/result/kernel.hpp"

namespace kernel_gate {
namespace {

using Likenesses = std::map<std::string, std::vector<const Piece*>>;

double cost_of(const Piece& piece) {
  double seconds = piece.work.empty() ? piece.seconds : 0;
  for (const PieceOfWork& work : piece.work) seconds += work.seconds;
  return seconds;
}

Place place_of_fused(const std::string& kernel, const Likenesses& eager) {
  Place best;
  std::pair<std::size_t, double> best_rank;
  for (const auto& [name, pieces] : eager) {
    if (kernel.find("_" + name + "_") == std::string::npos) continue;
    std::map<const SourceLine*, std::pair<Place, double>> by_line;
    for (const Piece* piece : pieces)
      by_line.try_emplace(piece->place.source, piece->place, 0).first->second.second += cost_of(*piece);
    for (const auto& [line, found] : by_line) {
      const auto& [place, seconds] = found;
      const std::pair rank(by_line.size(), -seconds);
      if (best.source != nullptr && best_rank <= rank) continue;
      best = place;
      best_rank = rank;
    }
  }
  return best;
}

}  // namespace

void infer_lines(std::vector<Piece>& compiled, const std::vector<Piece>& eager) {
  Likenesses likenesses;
  for (const Piece& piece : eager) {
    if (piece.kind != OpKind::op || piece.place.source == nullptr || class_of(piece.name) == OpClass::view)
      continue;
    likenesses[bare_name(piece.name)].push_back(&piece);
    if (!piece.within.empty()) likenesses[bare_name(piece.within)].push_back(&piece);
    for (const PieceOfWork& work : piece.work) {
      if (work.name != piece.name) likenesses[work.name].push_back(&piece);
    }
  }
  std::map<std::string, std::size_t> seen;
  std::map<std::string, Place> fused;
  for (Piece& piece : compiled) {
    if (piece.kind != OpKind::op || !piece.is_compiled) continue;
    const std::string name = bare_name(piece.name);
    // Inductor numbers a Triton kernel of the user's.
    const auto alike = likenesses.find(likenesses.contains(name) ? name : stem_of_kernel(name));
    if (alike != likenesses.end()) {
      piece.place = alike->second[seen[alike->first]++ % alike->second.size()]->place;
      continue;
    }
    const auto [entry, is_new] = fused.try_emplace(name);
    if (is_new && name.find("_fused_") != std::string::npos) entry->second = place_of_fused(name, likenesses);
    piece.place = entry->second;
  }
}

}  // namespace kernel_gate
