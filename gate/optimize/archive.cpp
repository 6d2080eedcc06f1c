#include "gate/optimize/archive.hpp"

#include <algorithm>
#include <random>

#include "gate/system/text.hpp"

namespace kernel_gate::optimize {
namespace {

constexpr std::size_t most_examples = 2;

struct Level {
  std::string_view meaning;
  std::string_view signs;  ///< In lower case, between spaces.
};

using Axis = std::array<Level, Niche::highest_level + 1>;

constexpr std::array<Axis, Niche::axes.size()> niche_axes{{
    {{{"plain reads and writes", ""},
      {"vector or in-place access",
       "float4 float2 half2 int4 __ldg tl.load out= .add_( .mul_( .div_( .sub_( .exp_( "
       "inplace=true .contiguous("},
      {"tiles in shared memory or the cache",
       "__shared__ __local tl.dot make_block_ptr .split( .chunk( tile"},
      {"register blocking or asynchronous copies",
       "cp.async memcpy_async __pipeline num_stages tensor_descriptor"}}},
    {{{"separate passes", ""},
      {"fused operations",
       "@triton.jit __global__ torch.compile addcmul addmm baddbmm lerp rms_norm( layer_norm( "
       "f.gelu f.silu .linear( vector_norm"},
      {"a single streaming pass", "online running_ welford cumsum logsumexp"},
      {"another algorithm", "scaled_dot_product_attention fft winograd cdist wmma mma.sync"}}},
    {{{"independent threads or whole-tensor calls", ""},
      {"cooperation in a block, or batching",
       "__syncthreads barrier( tl.sum tl.max tl.reduce bmm( vmap einsum"},
      {"warp primitives", "__shfl __reduce_ __ballot num_warps sub_group"},
      {"several levels, or atomics", "atomic cooperative_groups split_k num_programs"}}},
}};

std::string without_comments(const std::string& source) {
  std::string code;
  for (const std::string& line : lines_of(source))
    code += line.substr(0, std::min(line.find("# "), line.find("// "))) + '\n';
  return lower_case(code);
}

int distance(const Niche& one, const Niche& other) {
  int sum = 0;
  for (std::size_t axis = 0; axis < niche_axes.size(); ++axis)
    sum += std::abs(one.levels.at(axis) - other.levels.at(axis));
  return sum;
}

int draw_parent(const Optimization& job, const std::vector<const Candidate*>& elites) {
  const auto weight = [&](int number, double speedup) {
    return speedup * speedup /
           static_cast<double>(1 + std::ranges::count(job.candidates, number, &Candidate::parent));
  };
  std::vector<double> weights{weight(0, 1)};
  for (const Candidate* elite : elites) weights.push_back(weight(elite->number, elite->speedup->median));
  const std::string key = job.id + std::to_string(job.candidates.size());
  std::seed_seq seed(key.begin(), key.end());
  std::mt19937 random(seed);
  const std::size_t drawn = std::discrete_distribution<std::size_t>(weights.begin(), weights.end())(random);
  return drawn == 0 ? 0 : elites[drawn - 1]->number;
}

}  // namespace

Niche niche_of(const std::string& source) {
  const std::string code = without_comments(source);
  Niche niche;
  for (std::size_t axis = 0; axis < niche_axes.size(); ++axis) {
    int level = 0;
    for (const Level& each : niche_axes.at(axis)) {
      if (std::ranges::any_of(split(each.signs, ' '),
                              [&](const std::string& sign) { return mentions(code, sign); }))
        niche.levels.at(axis) = level;
      ++level;
    }
  }
  return niche;
}

std::string_view describe_level(std::size_t axis, int level) {
  return niche_axes.at(axis).at(static_cast<std::size_t>(level)).meaning;
}

std::vector<const Candidate*> elites_before(const Optimization& job, int round) {
  const Niche original = niche_of(job.original);
  std::vector<const Candidate*> correct;
  for (const Candidate& each : job.candidates) {
    if (each.round < round && each.is_correct() && each.speedup &&
        (each.seems_faster() || each.niche != original))
      correct.push_back(&each);
  }
  std::ranges::stable_sort(correct, std::greater(), [](const Candidate* each) {
    return std::pair(each->seems_faster(), each->speedup->median);
  });
  std::vector<const Candidate*> elites;
  for (const Candidate* each : correct) {
    if (std::ranges::count(elites, each->niche, &Candidate::niche) == 0) elites.push_back(each);
  }
  return elites;
}

Lineage choose_lineage(const Optimization& job, int round) {
  Lineage lineage{.examples = elites_before(job, round)};
  std::vector<const Candidate*>& elites = lineage.examples;
  if (elites.empty()) return lineage;
  if (job.candidates.back().round == round) {
    lineage.parent = draw_parent(job, elites);
  } else if (elites.front()->seems_faster()) {
    lineage.parent = elites.front()->number;
  }
  const Niche own = lineage.parent == 0 ? niche_of(job.original) : job.candidate(lineage.parent).niche;
  std::erase_if(elites, [&](const Candidate* each) { return each->number == lineage.parent; });
  std::ranges::stable_sort(elites, std::greater(),
                           [&](const Candidate* each) { return distance(each->niche, own); });
  elites.resize(std::min(elites.size(), most_examples));
  return lineage;
}

}  // namespace kernel_gate::optimize
