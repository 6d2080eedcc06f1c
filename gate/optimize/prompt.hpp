#pragma once

#include "gate/optimize/archive.hpp"
#include "gate/optimize/subject.hpp"

namespace kernel_gate {

enum class Language { any, pytorch, triton, cuda };
template <>
struct Names<Language> {
  static constexpr std::array all{"any", "pytorch", "triton", "cuda"};
};

}  // namespace kernel_gate

namespace kernel_gate::optimize {

/// The parts of a prompt that stay the same throughout a job.
struct Briefing {
  Rewritable file;
  std::vector<SourceFile> other_sources;
  Report baseline;
  const ProfileRun* profile = nullptr;
  Language language = Language::any;
  std::string instructions;  ///< From the command line.
};

/// For the job's next candidate, with the last of its strategies.
std::string rewrite_prompt(const Briefing& briefing, const Optimization& job, const Lineage& lineage);

/// Asks for a workload. `failure` is why the last one was unfit, if there was one.
std::string reference_prompt(const std::string& description, const std::string& name,
                             const std::string& failure);

}  // namespace kernel_gate::optimize
