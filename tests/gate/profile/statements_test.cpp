#include "gate/profile/statements.hpp"

#include <gtest/gtest.h>

#include <random>

namespace kernel_gate {
namespace {

using Words = std::set<std::string>;

std::vector<std::string> codes_in(const std::string& text) {
  std::vector<std::string> codes;
  for (const Statement& statement : read_statements(text, Syntax::python)) codes.push_back(statement.code);
  return codes;
}

TEST(Statements, LayoutCommentsAndDocstringsAreNoCode) {
  const std::vector<std::string> plain = codes_in("def f(x):\n  return g(x, 'a # b')\n");
  EXPECT_EQ(plain.size(), 2U);
  EXPECT_EQ(codes_in("\xEF\xBB\xBF# Hello (\r\ndef f( x ):\r\n\t\"\"\"It's "
                     "(\r\n\tlong.\"\"\"\r\n\r\n\treturn g(\r\n\t\tx,  # first\r\n\t\t\"a # b\",\r\n\t)"),
            plain);
  EXPECT_NE(codes_in("def f(x):\n  return g(x, 'a # c')\n"), plain);
}

TEST(Statements, ACommaThatMakesATupleIsCode) {
  EXPECT_NE(codes_in("y = (x,)"), codes_in("y = (x)"));
  EXPECT_NE(codes_in("a[i,]"), codes_in("a[i]"));
  EXPECT_EQ(codes_in("y = f(x,), [x,], (x, z,)"), codes_in("y = f(x), [x], (x, z)"));
}

TEST(Statements, KnowTheirBlocksAndNames) {
  const auto statements = read_statements(R"(@cached
def f(x, size=3):
    if size > LIMIT:
        self.y: Tensor = pad(x, mode=options["edge"])
    else:
        a, b = x.shape
)",
                                          Syntax::python);
  ASSERT_EQ(statements.size(), 5U);
  EXPECT_EQ(std::tuple(statements[0].first_line, statements[0].last_line, statements[0].defines),
            std::tuple(1, 2, "f"));
  EXPECT_EQ(statements[2].fields_set, (Words{"y", "mode"}));
  EXPECT_EQ(statements[2].fields_read, Words{"edge"});
  EXPECT_EQ(statements[3].parent, 1U);
  EXPECT_EQ(std::pair(statements[4].variables_set, statements[4].variables_read),
            std::pair(Words{"a", "b"}, Words{"x"}));
  EXPECT_EQ(statements[4].function, 0U);
}

TEST(Statements, ACudaKernelHasItsBody) {
  const auto statements = read_statements(
      "/* sums(\n*/ constexpr int threads = 256;\n__global__ void __launch_bounds__(threads)\nsums(float* "
      "x)\n{\n  x[0] = f(1);  // )\n}\n",
      Syntax::native);
  ASSERT_EQ(statements.size(), 5U);
  EXPECT_EQ(statements[0].variables_set, Words{"threads"});
  EXPECT_EQ(statements[statements[3].function.value()].defines, "sums");
}

TEST(Statements, OfAnyTextAreInOrderAndOnOneLineEach) {
  const std::vector<std::string> pieces{"\n", "\n  ", "\\", "'", "\"\"\"", "#",    "/*",   "*/",
                                        "(",  ")",    "[",  "{", "@",      "def",  "else", " ",
                                        "x",  "=",    ":",  ".", "for",    "\xff", "\r"};
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    std::string text;
    for (auto count = random() % 40; count > 0; --count) text += pieces[random() % pieces.size()];
    const auto statements = read_statements(text, static_cast<Syntax>(trial % 3));
    for (std::size_t index = 0; index < statements.size(); ++index) {
      const Statement& statement = statements[index];
      ASSERT_LE(statement.first_line, statement.last_line) << text;
      ASSERT_GT(statement.first_line, index == 0 ? 0 : statements[index - 1].last_line) << text;
      ASSERT_TRUE(!statement.parent || *statement.parent < index) << text;
      ASSERT_EQ(statement.code.find('\n'), std::string::npos) << text;
    }
  }
}

}  // namespace
}  // namespace kernel_gate
