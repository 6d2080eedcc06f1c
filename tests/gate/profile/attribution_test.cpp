#include "gate/profile/attribution.hpp"

#include <gtest/gtest.h>

#include <random>

#include "gate/profile/roofline.hpp"

namespace kernel_gate {
namespace {

Operand tensor(Shape shape, std::string dtype = "float32") {
  return {.is_tensor = true, .dtype = std::move(dtype), .shape = std::move(shape)};
}

/// One call of /repository/w.py, which lasts 1000 ns.
class Trace {
 public:
  void line(std::int64_t time, std::int32_t number) { recording_.marks.push_back({time, 0, number, 1}); }

  void op(std::int64_t start, std::int64_t end, const std::string& name) {
    recording_.ops.push_back({start, end, recording_.forms.size()});
    recording_.forms.push_back({.name = name, .inputs = {tensor({8, 8}), tensor({8, 8})}});
  }

  void kernel(std::int64_t launch, std::int64_t start, std::int64_t end, const std::string& name) {
    const auto id = static_cast<std::int32_t>(recording_.names.size());
    const auto correlation = static_cast<std::uint32_t>(id);
    recording_.names.push_back(name);
    recording_.device.push_back({launch, launch + 10, correlation, 0, 1, trace::DeviceEvent::api_call});
    recording_.device.push_back({start, end, correlation, 0, id, trace::DeviceEvent::kernel});
    std::ranges::sort(recording_.device, {}, &trace::DeviceRecord::start);
  }

  /// Nanoseconds by "op in outer op:line".
  std::map<std::string, std::int64_t> times(Device device = Device::cpu) {
    const Snapshot snapshot{"/repository"};
    Sources sources(snapshot, {}, "/generated");
    Attribution attribution({.workload = "w.py", .dtype = "float32", .device = device}, sources);
    attribution.add(recording_);
    attribution.cost().add_untraced(1e-6, 1);
    std::map<std::string, std::int64_t> times;
    for (const Site& site : attribution.finish({}).sites) {
      const Op& op = site.op;
      if (op.seconds > 1e-12)
        times[op.name + (op.within.empty() ? "" : " in " + op.within) + ":" +
              std::to_string(op.source.line)] += std::llround(op.seconds * 1e9);
    }
    return times;
  }

 private:
  Recording recording_{.calls = {{0, 1000, 1000}}, .names = {"/repository/w.py", "cudaLaunchKernel"}};
};

using Times = std::map<std::string, std::int64_t>;

TEST(Attribution, AnOpKeepsItsDetailsButNotAHiddenCopy) {
  Trace trace;
  trace.line(0, 7);
  trace.op(100, 600, "aten::matmul");
  trace.op(110, 300, "aten::contiguous");
  trace.op(120, 290, "aten::copy_");
  trace.op(310, 590, "aten::mm");
  trace.op(320, 340, "aten::resolve_conj");
  trace.line(700, 8);
  EXPECT_EQ(trace.times(), (Times{{"Python:7", 200},
                                  {"Python:8", 300},
                                  {"aten::copy_ in aten::matmul:7", 190},
                                  {"aten::mm in aten::matmul:7", 310}}));
}

TEST(Attribution, AKernelBelongsToWhatLaunchedItAndOverlapsAreShared) {
  Trace trace;
  trace.line(0, 7);
  trace.op(100, 200, "aten::mm");
  trace.kernel(150, 400, 800, "gemm");
  trace.line(300, 8);
  trace.kernel(350, 600, 900, "my_kernel");
  EXPECT_EQ(trace.times(Device::cuda), (Times{{"aten::mm:7", 300}, {"my_kernel:8", 200}}));
}

TEST(Attribution, AKernelOfACustomBackwardPassIsNotChargedToTheOpBesideIt) {
  Trace trace;
  trace.line(0, 7);
  trace.op(100, 600, "autograd::engine::evaluate_function: NormBackward");
  trace.op(110, 590, "NormBackward");
  trace.kernel(200, 300, 800, "norm_kernel");
  trace.op(400, 500, "aten::sum");
  trace.kernel(450, 800, 900, "reduce");
  EXPECT_EQ(trace.times(Device::cuda),
            (Times{{"norm_kernel in NormBackward:7", 500}, {"aten::sum in NormBackward:7", 100}}));
}

TEST(Attribution, AnyOpsAndLinesAddUpToTheCall) {
  const std::array names{"aten::matmul", "aten::mm", "aten::view", "aten::to",
                         "aten::copy_",  "my::op",   "Gemm"};
  std::mt19937 random(1);
  const auto below = [&](std::int64_t end) { return static_cast<std::int64_t>(random()) % end; };
  for (int trial = 0; trial < 500; ++trial) {
    Trace trace;
    for (std::int64_t time = below(300); time < 1100; time += 1 + below(300))
      trace.line(time, static_cast<std::int32_t>(1 + below(4)));
    for (std::int64_t start = below(100); start < 1100; start += below(100))
      trace.op(start, start + below(400), names.at(random() % names.size()));
    std::int64_t sum = 0;
    for (const auto& [name, nanoseconds] : trace.times()) sum += nanoseconds;
    ASSERT_EQ(sum, 1000) << trial;
  }
}

TEST(OpWork, FollowsFromTheOperands) {
  const auto work = [](const std::string& name, std::vector<Operand> inputs) {
    const Work found = work_of({.name = name, .inputs = std::move(inputs)}, "float32");
    return std::pair(found.operations, found.bytes);
  };
  using Figures = std::pair<double, double>;
  EXPECT_EQ(work("aten::mm", {tensor({2, 3}), tensor({3, 5})}), Figures(60, 4 * (6 + 15 + 10)));
  EXPECT_EQ(work("aten::addmm", {tensor({5}), tensor({2, 3}), tensor({3, 5})}).first, 60);
  EXPECT_EQ(work("aten::bmm", {tensor({7, 2, 3}, "bfloat16"), tensor({7, 3, 5}, "bfloat16")}),
            Figures(420, 14 * 31));
  EXPECT_EQ(work("aten::add", {tensor({4, 1}), tensor({6})}), Figures(24, 4 * (4 + 6 + 24)));
  EXPECT_EQ(work("aten::copy_", {tensor({10}, "float64"), tensor({10})}), Figures(0, 120));
  EXPECT_EQ(work("aten::convolution", {tensor({1, 3, 9, 9}),
                                       tensor({4, 3, 3, 3}),
                                       {},
                                       {.value = "[2, 2]"},
                                       {.value = "[1, 1]"},
                                       {.value = "[1, 1]"},
                                       {.value = "False"}}),
            Figures(2 * 25 * 108, 4 * (243 + 108 + 100)));
  EXPECT_EQ(work("aten::sort", {tensor({10})}), Figures(0, 0));
}

TEST(Roofline, NamesTheLowerRoofUnlessTheLaunchOutweighsBoth) {
  const auto roof = [](double operations, double bytes, double seconds) {
    Breakdown breakdown;
    Site& site = breakdown.sites.emplace_back();
    site.op = {.calls = 1, .seconds = seconds};
    site.uses = {{{operations, bytes, "float32"}, 1}};
    place_under_roofline(breakdown, {{{"float32", 1e11}}, {{1e5, 1e11}, {1e8, 1e10}}, 1e-6});
    return std::pair(site.op.roof.value().bound, site.op.roof.value().limit_seconds);
  };
  EXPECT_EQ(roof(1e9, 1e7, 1), std::pair(Bound::compute, 1e-2));
  EXPECT_EQ(roof(1e6, 1e7, 1), std::pair(Bound::memory, 1e-3));
  EXPECT_EQ(roof(1e3, 1e5, 1), std::pair(Bound::memory, 1e-6)) << "It fits in a cache.";
  EXPECT_EQ(roof(10, 80, 2e-6).first, Bound::launch);
}

TEST(TracingCost, IsTakenOutWhereItArose) {
  const SourceLine busy;
  const SourceLine idle;
  const auto pieces = [&](double at_busy, double at_idle, double expected) {
    return std::vector<Piece>{{.ran_at = {&busy}, .seconds = at_busy, .tracing_seconds = expected},
                              {.ran_at = {&idle}, .seconds = at_idle, .tracing_seconds = expected}};
  };
  TracingCost cost;
  cost.add_untraced(14, 1);
  cost.add({.kind = trace::CallKind::lines_only}, pieces(11, 5, 1));
  cost.add({}, pieces(25, 9, 10));
  const CostFactors factors = TracingCost::fit({&cost});
  EXPECT_EQ(25 - 10 * cost.at({&busy}, factors).factor, 10);
  EXPECT_EQ(9 - 10 * cost.at({&idle}, factors).factor, 4);
}

}  // namespace
}  // namespace kernel_gate
