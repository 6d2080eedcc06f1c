#include "gate/optimize/reference.hpp"

#include <fmt/format.h>

#include "gate/optimize/markers.hpp"
#include "gate/optimize/reply.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::optimize {

Subject subject_of(const Order& order, Progress& progress) {
  if (fs::is_directory(order.workload)) return Subject::of_task(order.request, order.workload, order.file);
  return Subject::of_workload(order.request, order.workload, order.file,
                              *Stage(progress, "Reading the workload"));
}

std::optional<Report> verify_present_kernel(const Subject& subject, Progress& progress) {
  if (!subject.has_own_reference()) return std::nullopt;
  const std::string name = subject.rewritable().name;
  const std::vector<std::string> blocks = block_texts(subject.original(), evolve, name);
  if (!blocks.empty() && trim(join_lines(blocks)).empty()) return std::nullopt;
  return subject
      .verify({{name, subject.original()}}, Care::usual, *Stage(progress, "Verifying the present kernel"))
      .front();
}

Subject write_reference(const Order& order, Model& model, Observer& observer, std::int64_t& tokens,
                        const std::function<Allowance()>& allowance) {
  constexpr int most_attempts_at_reference = 3;
  std::optional<Subject> subject;
  std::string failure;
  for (int attempt = 0; attempt < most_attempts_at_reference && !subject; ++attempt) {
    Stage writing(observer, attempt == 0 ? "Asking for a reference"
                                         : fmt::format("Asking again, as it was unfit ({})", attempt));
    try {
      const Answer answer =
          ask_within(model, reference_prompt(order.description, order.name, failure), 0, allowance());
      tokens += answer.tokens;
      if (!answer.problem.empty()) throw UnusableReply(answer.problem);
      const ReplyParts parts =
          read_reply(answer.text, model.is_program() ? Fences::optional : Fences::required);
      failure = fenced(choose_code(parts.code, ""), "python");
      Subject written = Subject::of_text(order.request, order.name + ".py", choose_code(parts.code, ""));
      written.check_reference(writing);
      subject = std::move(written);
    } catch (const UnusableReply& unusable) {
      failure = unusable.what();
    } catch (const UnfitReference& unfit) {
      failure += fmt::format("{}\n{}", unfit.what(), unfit.log);
    } catch (const Exhausted& exhausted) {
      throw UsageError(fmt::format("{} Raise --max-tokens.", exhausted.what()));
    } catch (const ModelUnavailable& unavailable) {
      throw UsageError(unavailable.what());
    }
  }
  if (!subject) {
    throw UsageError(fmt::format(
        "None of {} references worked. Say more in --describe, or write the workload yourself. The last:\n{}",
        most_attempts_at_reference, failure));
  }
  if (!observer.approves(subject->original()))
    throw UsageError(
        "The reference was not approved. Say more in --describe, or edit it and pass it as the workload.");
  return std::move(*subject);
}

Report validate(const Order& order, Progress& progress) {
  const Subject subject = subject_of(order, progress);
  Report baseline = subject.check_reference(*Stage(progress, "Checking the reference"));
  return verify_present_kernel(subject, progress).value_or(std::move(baseline));
}

}  // namespace kernel_gate::optimize
