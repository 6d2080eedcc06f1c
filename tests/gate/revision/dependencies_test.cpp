#include <gtest/gtest.h>

#include <random>

#include "gate/revision/requirements.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

/// Each has torch at version 1.0, and something else at 7.7.
std::vector<std::pair<std::string, std::string>> manifests() {
  return {
      {"pyproject.toml",
       "[project]\nversion = \"7.7\"\ndependencies = [\n  \"torch==1.0\",\n]\nname = \"a7.7\"\n"},
      {"pyproject.toml", "[project]\ndependencies = [\"torch==1.0\"]\n[tool.ruff]\ntarget = \"7.7\"\n"},
      {"pyproject.toml", "[dependency-groups]\ngpu = ['Torch == 1.0', {include-group = '7.7'}]\n"},
      {"setup.py", "setup(\n    install_requires=[\n        'torch==1.0',\n    ],\n    version='7.7',\n)\n"},
      {"setup.py", "_deps = ['torch==1.0']\nsetup(\n    version='7.7',\n    install_requires=_deps,\n)\n"},
      {"uv.lock",
       "[[package]]\nname = 'torch'\nversion = '1.0'\nsource = { registry = 'https://index.invalid' }\n"
       "[[package]]\nname = 'mine'\nversion = \"7.7\"\nsource = { editable = \".\" }\n"},
      {"setup.cfg", "[options]\ninstall_requires =\n    torch==1.0\npython_requires = >=7.7\n"},
      {"ci/requirements-gpu.txt", "# For 7.7\ntorch==1.0  # or 7.7\n"},
      {"pylock.toml", "# 7.7\n[[packages]]\nname = \"torch\"\nversion = \"1.0\"\n"},
      {"poetry.lock", "# 7.7\n[[package]]\nname = \"torch\"\nversion = \"1.0\"\n"}};
}

std::set<Requirement> requirements_in(const std::string& name, const std::string& text) {
  Declarations declared = read_declarations(name, text);
  declared.needed.merge(declared.optional);
  declared.needed.merge(declared.locked);
  return declared.needed;
}

TEST(Dependencies, OnlyAnEditToOneCounts) {
  for (const auto& [name, text] : manifests()) {
    const Declarations declared = read_declarations(name, text);
    EXPECT_EQ(requirements_in(name, text), (std::set<Requirement>{{"torch", "torch==1.0"}})) << text;
    EXPECT_EQ(read_declarations(name, replace_all(text, "1.0", "2.0")).unread, declared.unread) << text;
    EXPECT_EQ(read_declarations(name, replace_all(text, "7.7", "8.8")), declared) << text;
    EXPECT_EQ(read_declarations(name, "\uFEFF" + replace_all(text, "\n", "  \r\n\r\n")), declared) << text;
  }
  EXPECT_EQ(read_declarations("notes.txt", "torch==1.0\n"), Declarations{});
}

TEST(Dependencies, AnEditThatCannotBeInstalledFromIsStillSeen) {
  for (const auto& [name, text] :
       {std::pair{"pyproject.toml", "[tool.poetry.dependencies]\ntorch = \"^1.0\"\n"},
        {"pyproject.toml", "[project\ndependencies = ['torch==1.0']"},
        {"requirements.txt", "-e git+https://git.invalid/torch@1.0"},
        {"requirements.txt", "./wheels/torch-1.0.whl"},
        {"uv.lock", "[[package]]\nname = 'torch'\nsource = { git = 'x#1.0' }"},
        {"environment.yml", "dependencies: [pytorch=1.0]"}}) {
    EXPECT_NE(read_declarations(name, replace_all(text, "1.0", "2.0")).unread,
              read_declarations(name, text).unread)
        << text;
  }
}

TEST(Dependencies, HashesAndMarkersAreRead) {
  const std::string text = "a_b==1 \\\n  --hash=sha256:0\nc[x] >= 1, <2 ; os_name == 'posix'\n";
  const std::set<Requirement> found = requirements_in("requirements.txt", text);
  ASSERT_EQ(found, (std::set<Requirement>{{"a-b", "a-b==1"}, {"c", "c[x]>=1,<2; os_name == 'posix'"}}));
  EXPECT_TRUE(found.begin()->is_pinned());
  EXPECT_EQ(found.rbegin()->caps(), std::set<std::string>{"<2"});
}

TEST(Dependencies, NoTextBecomesAnOptionOrAPath) {
  std::mt19937 random(1);
  const std::string letters = " \n[]=\"#a-/.\\'{";
  for (int trial = 0; trial < 2000; ++trial) {
    auto [name, text] = manifests().at(random() % manifests().size());
    for (int edit = 0; edit < 3; ++edit) text[random() % text.size()] = letters[random() % letters.size()];
    for (const Requirement& each : requirements_in(name, text)) {
      EXPECT_TRUE(std::isalnum(each.text.front()) != 0 && each.text.starts_with(each.name)) << each.text;
      EXPECT_FALSE(mentions(each.text, "\n") || mentions(each.name, "/")) << each.text;
    }
  }
  EXPECT_TRUE(requirements_in("pyproject.toml", "a = " + std::string(1'000'000, '[')).empty());
}

}  // namespace
}  // namespace kernel_gate
