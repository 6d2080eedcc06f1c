#include "gate/system/process.hpp"

#include "gate/system/files.hpp"
#include "gate/system/process_tree.hpp"
#include "gate/system/scratch.hpp"
#include "tests/support/reports.hpp"

namespace kernel_gate {
namespace {

Completed shell(const std::string& script, double limit_seconds = 60) {
  return run_to_end({.arguments = {"sh", "-c", script}}, limit_seconds);
}

TEST(Process, KeepsOutputLogAndStatusApart) {
  const Completed completed = shell("cat; echo out; echo log >&2; exit 3");
  EXPECT_EQ(completed.output, "out\n");
  EXPECT_EQ(completed.log, "log");
  EXPECT_EQ(completed.status->describe(), "exited with status 3");
  EXPECT_TRUE(contains(shell("kill -SEGV $$").status->describe(), "SIGSEGV"));
}

TEST(Process, ADaemonEndsWithItsProgram) {
  EXPECT_TRUE(has_ended(std::stoi(shell("setsid sleep 60 & echo $!").output)));
}

TEST(Process, OverrunsAreEnded) {
  EXPECT_FALSE(shell("sleep 60", 0.05).status);
}

TEST(Process, OnlyTheEndOfALongLogIsKept) {
  const std::string log = shell("seq 300000 >&2").log;
  EXPECT_TRUE(log.starts_with("299961\n") && log.ends_with("\n300000")) << log;
}

TEST(Process, AMissingProgramIsNamed) {
  EXPECT_TRUE(contains(usage_error_of([] { run_to_end({.arguments = {"no-such-program"}}, 1); }),
                       "no-such-program was not found"));
}

TEST(Scratch, RemovesAnAbandonedFolderButNotOneInUse) {
  const Scratch in_use;
  const fs::path abandoned = in_use.path().string() + "-abandoned";
  write_file(abandoned / "scratch.lock", "");
  const Scratch next;
  EXPECT_FALSE(entry_exists(abandoned));
  EXPECT_TRUE(entry_exists(in_use.path()));
}

}  // namespace
}  // namespace kernel_gate
