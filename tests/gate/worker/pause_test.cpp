#include "gate/worker/pause.hpp"

#include <gtest/gtest.h>

namespace kernel_gate {
namespace {

TEST(Pauses, BothSidesPauseOrNeither) {
  const Pause slow{.landmark = "library", .seconds = 3};
  const Pause quick{.landmark = "the start"};
  EXPECT_EQ(agree_on_pauses({quick, slow}).base, quick);
  EXPECT_FALSE(agree_on_pauses({std::nullopt, slow}).head);
  EXPECT_FALSE(agree_on_pauses({quick, quick}).head);
}

TEST(Pauses, AnImportThatOnlyHeadMakesLateStaysInItsFirstCall) {
  const LateImport shared{.name = "shared", .seconds = 1};
  const Pauses agreed =
      agree_on_pauses({Pause{.late_imports = {shared}}, Pause{.late_imports = {{.name = "new"}, shared}}});
  EXPECT_EQ(agreed.head.value().late_imports, std::vector{shared});
}

TEST(Pauses, DifferentPlacesMustHaveSeenTheSameDraws) {
  const Pause early{.landmark = "early", .seconds = 1, .draws = "none"};
  EXPECT_TRUE(agree_on_pauses({early, Pause{.landmark = "late", .draws = "none"}}).head);
  EXPECT_FALSE(agree_on_pauses({early, Pause{.landmark = "late", .draws = "one"}}).head);
}

}  // namespace
}  // namespace kernel_gate
