#include "gate/profile/call_tree.hpp"

#include <algorithm>
#include <set>

#include "gate/profile/op_catalog.hpp"
#include "gate/result/kernel.hpp"
#include "gate/worker/kernel_name.hpp"

namespace kernel_gate {
namespace {

// What tracing one event costs, nearly all of it outside the event. Only their ratios matter: see
// Attribution.
constexpr double seconds_for_op = 1.5e-6;
constexpr double seconds_for_onnx_node = 8e-6;
constexpr double seconds_for_api_call = 1e-6;
constexpr double seconds_for_callback = 6e-8;

constexpr std::size_t no_node = -1;

double to_seconds(std::int64_t nanoseconds) {
  return static_cast<double>(nanoseconds) * 1e-9;
}

struct TreeNode {
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::string name;
  const OpEvent* event = nullptr;
  std::size_t parent = no_node;
  std::size_t root = no_node;
  std::size_t owner = no_node;  ///< The node that is charged for it; itself if it is shown.
  std::size_t piece = no_node;
};

/// The kernel that a line of Inductor's calls on the CPU, where no profiler sees it.
std::string fused_kernel_in(const SourceLine* generated) {
  if (generated == nullptr || !generated->text.starts_with("cpp_")) return "";
  return generated->text.substr(0, generated->text.find('('));
}

bool is_compiled(const Stretch& stretch) {
  return stretch.generated != nullptr || stretch.place.source == nullptr;
}

bool has_only_scalars(const OpForm& form) {
  return std::ranges::any_of(form.inputs, &Operand::is_tensor) &&
         std::ranges::all_of(form.inputs, [](const Operand& operand) { return operand.shape.empty(); });
}

std::map<const trace::DeviceRecord*, double> share_out_overlaps(const std::vector<Launch>& launches) {
  std::multimap<std::int64_t, const trace::DeviceRecord*> edges;
  for (const Launch& launch : launches) {
    for (const trace::DeviceRecord* work : launch.work)
      edges.insert({{work->start, work}, {work->end, work}});
  }
  std::map<const trace::DeviceRecord*, double> seconds;
  std::set<const trace::DeviceRecord*> running;
  std::int64_t since = 0;
  for (const auto& [time, work] : edges) {
    for (const trace::DeviceRecord* one : running)
      seconds[one] += to_seconds(time - since) / static_cast<double>(running.size());
    if (running.erase(work) == 0) running.insert(work);
    since = time;
  }
  return seconds;
}

/// Threads are not told apart: autograd's runs only while the caller waits for it.
class CallTree {
 public:
  CallTree(const trace::Call& call, const Recording& recording, Sources& sources)
      : call_(call),
        recording_(recording),
        sources_(sources),
        stretches_(stretches_of(call, recording, sources)) {}

  std::vector<Piece> divide() {
    collect_nodes();
    nest();
    fold_wrappers();
    make_pieces();
    charge_lines();
    const std::vector<Launch> launches = launches_of(call_, recording_);
    const auto shares = share_out_overlaps(launches);
    for (const Launch& launch : launches) attach(launch, shares);
    std::ranges::stable_sort(pieces_, {}, &Piece::step);
    for (auto& [place, piece] : lines_) pieces_.push_back(std::move(piece));
    if (call_.finished > call_.returned)
      pieces_.push_back({.kind = OpKind::wait, .seconds = to_seconds(call_.finished - call_.returned)});
    return std::move(pieces_);
  }

 private:
  void collect_nodes() {
    constexpr std::string_view engine = "autograd::engine::evaluate_function: ";
    for (const OpEvent& event : starting_within(recording_.ops, call_.start, call_.returned)) {
      const std::string& name = recording_.forms[event.form].name;
      // A region that Python runs in is no op. Its lines say more.
      if (!name.starts_with("aten::") &&
          &stretch_at(stretches_, event.start) != &stretch_at(stretches_, event.end))
        continue;
      nodes_.push_back({event.start, std::min(event.end, call_.returned),
                        name.substr(name.starts_with(engine) ? engine.size() : 0), &event});
    }
    for (const Stretch& stretch : stretches_) {
      if (std::string kernel = fused_kernel_in(stretch.generated); !kernel.empty())
        nodes_.push_back({stretch.start, stretch.end, std::move(kernel)});
    }
    std::ranges::stable_sort(nodes_, {}, &TreeNode::start);
  }

  [[nodiscard]] const OpForm* form_of(const TreeNode& node) const {
    return node.event == nullptr ? nullptr : &recording_.forms[node.event->form];
  }

  [[nodiscard]] bool is_detail_of(const TreeNode& node, const TreeNode& owner) const {
    const OpForm* form = form_of(node);
    if (class_of(node.name) == OpClass::view || (form != nullptr && has_only_scalars(*form))) return true;
    if (node.name == owner.name) return true;  // Autograd names a node again inside its engine's event.
    return does_own_work(class_of(owner.name)) && !may_copy(node.name);
  }

  void nest() {
    std::vector<std::size_t> open;
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      TreeNode& node = nodes_[index];
      while (!open.empty() && nodes_[open.back()].end <= node.start) open.pop_back();
      node.root = node.owner = index;
      if (!open.empty()) {
        const TreeNode& parent = nodes_[node.parent = open.back()];
        node.end = std::min(node.end, parent.end);
        node.root = parent.root;
        if (is_detail_of(node, nodes_[parent.owner])) node.owner = parent.owner;
      }
      open.push_back(index);
    }
  }

  /// A wrapper's own time goes to the longest op that it called, or else to its caller.
  void fold_wrappers() {
    std::vector<std::size_t> longest_child(nodes_.size(), no_node);
    const auto length = [&](std::size_t index) {
      return index == no_node ? -1 : nodes_[index].end - nodes_[index].start;
    };
    for (std::size_t index = nodes_.size(); index-- > 0;) {
      TreeNode& node = nodes_[index];
      if (node.owner != index) continue;
      const std::size_t caller = node.parent == no_node ? no_node : nodes_[node.parent].owner;
      const bool is_wrapper = class_of(node.name) == OpClass::wrapper;
      if (is_wrapper && longest_child[index] != no_node) {
        node.owner = longest_child[index];
      } else if (is_wrapper && caller != no_node) {
        node.owner = caller;
        continue;
      }
      if (caller != no_node && length(index) > length(longest_child[caller])) longest_child[caller] = index;
    }
  }

  Piece& piece_of(std::size_t index) {
    while (nodes_[index].owner != index) index = nodes_[index].owner;
    return pieces_[nodes_[index].piece];
  }

  /// For a backward op, that of its forward one.
  Place place_of(const TreeNode& root, const Stretch& stretch) {
    if (root.event == nullptr) return stretch.place;
    if (const auto trace = recording_.stack_traces.find(form_of(root)->node);
        trace != recording_.stack_traces.end())
      return {sources_.line_in(trace->second)};
    const auto forward = forward_lines_.find(root.event->sequence);
    return root.event->is_backward && forward != forward_lines_.end() ? forward->second : stretch.place;
  }

  void make_pieces() {
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      TreeNode& node = nodes_[index];
      const TreeNode& root = nodes_[node.root];
      const Stretch& stretch = stretch_at(stretches_, root.start + (root.end - root.start) / 2);
      if (node.event != nullptr && node.event->sequence >= 0 && !node.event->is_backward)
        forward_lines_[node.event->sequence] = stretch.place;
      if (node.owner != index) continue;
      node.piece = pieces_.size();
      pieces_.push_back({.name = node.name,
                         .within = bare_name(root.name) == bare_name(node.name) ? "" : root.name,
                         .form = form_of(node),
                         .outer_form = form_of(root),
                         .place = place_of(root, stretch),
                         .ran_at = stretch.place,
                         .is_compiled = is_compiled(stretch),
                         .step = static_cast<std::size_t>(root.start - call_.start)});
    }
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      const TreeNode& node = nodes_[index];
      piece_of(index).seconds += to_seconds(node.end - node.start);
      if (node.parent == no_node) continue;
      piece_of(node.parent).seconds -= to_seconds(node.end - node.start);
      piece_of(node.parent).tracing_seconds += seconds_for_op;
    }
  }

  Piece& line_of(const Stretch& stretch) {
    const auto [entry, is_new] = lines_.try_emplace(stretch.place);
    if (is_new) {
      entry->second = {.kind = OpKind::outside_ops,
                       .place = stretch.place,
                       .ran_at = stretch.place,
                       .step = static_cast<std::size_t>(stretch.start - call_.start),
                       .calls = 0};
    }
    return entry->second;
  }

  void charge_lines() {
    for (const Stretch& stretch : stretches_) {
      Piece& line = line_of(stretch);
      const bool only_changes_module =
          &stretch != &stretches_.front() && (&stretch - 1)->place.module != stretch.place.module;
      if (line.calls == 0 || (!is_compiled(stretch) && !only_changes_module)) ++line.calls;
      line.seconds += to_seconds(stretch.end - stretch.start);
      line.tracing_seconds += stretch.callbacks * seconds_for_callback;
    }
    for (const TreeNode& node : nodes_) {
      if (node.parent != no_node) continue;
      const Stretch* stretch = &stretch_at(stretches_, node.start);
      if (node.event != nullptr)
        line_of(*stretch).tracing_seconds +=
            form_of(node)->node.empty() ? seconds_for_op : seconds_for_onnx_node;
      for (; stretch <= &stretches_.back() && stretch->start < node.end; ++stretch)
        line_of(*stretch).seconds -=
            to_seconds(std::min(stretch->end, node.end) - std::max(stretch->start, node.start));
    }
  }

  [[nodiscard]] std::size_t node_at(std::int64_t time) const {
    std::size_t index = static_cast<std::size_t>(
                            std::ranges::upper_bound(nodes_, time, {}, &TreeNode::start) - nodes_.begin()) -
                        1;
    while (index != no_node && nodes_[index].end < time) index = nodes_[index].parent;
    return index;
  }

  [[nodiscard]] std::string name_of(const trace::DeviceRecord& record) const {
    return kernel_name(recording_.names.at(static_cast<std::size_t>(record.name)));
  }

  /// What no op launched or waited for is an op itself.
  Piece& add_piece(std::string name, const trace::DeviceRecord& call, bool is_charged) {
    const Stretch& stretch = stretch_at(stretches_, call.start);
    const double seconds = is_charged ? to_seconds(call.end - call.start) : 0;
    line_of(stretch).seconds -= seconds;
    return pieces_.emplace_back(Piece{.name = std::move(name),
                                      .place = stretch.place,
                                      .ran_at = stretch.place,
                                      .is_compiled = is_compiled(stretch),
                                      .step = static_cast<std::size_t>(call.start - call_.start),
                                      .seconds = seconds});
  }

  /// A custom op or autograd function says less than its kernel's name does, and may launch several.
  Piece& add_kernel_within(std::size_t node, std::string name) {
    const Piece& launcher = piece_of(node);
    const std::string& outer = nodes_[nodes_[node].root].name;
    const bool is_its_alias =
        stem_of_kernel(outer) == name;  // Inductor numbers a Triton kernel of the user's.
    return pieces_.emplace_back(Piece{.name = std::move(name),
                                      .within = is_its_alias ? "" : outer,
                                      .outer_form = launcher.outer_form,
                                      .place = launcher.place,
                                      .ran_at = launcher.ran_at,
                                      .is_compiled = launcher.is_compiled,
                                      .step = launcher.step});
  }

  [[nodiscard]] bool hides_kernel(const TreeNode& node, const std::string& kernel) const {
    const OpForm* form = form_of(node);
    return form != nullptr && form->node.empty() && !node.name.starts_with("aten::") && node.name != kernel;
  }

  void attach(const Launch& launch, const std::map<const trace::DeviceRecord*, double>& shares) {
    const std::string api = name_of(*launch.call);
    const std::size_t node = node_at(launch.call->start);
    Piece* piece = node == no_node ? nullptr : &piece_of(node);
    bool blocks = api.ends_with("Synchronize");
    const bool is_counted = blocks || api == "cudaMemcpy";
    for (const trace::DeviceRecord* work : launch.work) {
      std::string name = name_of(*work);
      blocks = blocks || is_counted || name == "copy to host, pageable";
      if (node == no_node) {
        piece = &add_piece(name, *launch.call, work == launch.work.front());
      } else if (hides_kernel(nodes_[node], name)) {
        piece = &add_kernel_within(node, name);
      }
      const auto share = shares.find(work);
      piece->work.push_back({std::move(name), work->event == trace::DeviceEvent::kernel,
                             share == shares.end() ? 0 : share->second});
    }
    if (piece == nullptr)
      piece =
          blocks ? &add_piece(api, *launch.call, true) : &line_of(stretch_at(stretches_, launch.call->start));
    piece->tracing_seconds += seconds_for_api_call;
    piece->synchronisations += is_counted ? 1 : 0;
    if (blocks) piece->synchronisation_seconds += to_seconds(launch.call->end - launch.call->start);
  }

  const trace::Call& call_;
  const Recording& recording_;
  Sources& sources_;
  std::vector<Stretch> stretches_;
  std::vector<TreeNode> nodes_;
  std::vector<Piece> pieces_;
  std::map<Place, Piece> lines_;
  std::map<std::int64_t, Place> forward_lines_;
};

}  // namespace

std::vector<Piece> divide_call(const trace::Call& call, const Recording& recording, Sources& sources) {
  return CallTree(call, recording, sources).divide();
}

}  // namespace kernel_gate
