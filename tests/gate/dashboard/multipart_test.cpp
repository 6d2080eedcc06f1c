#include "gate/dashboard/multipart.hpp"

#include <fmt/format.h>

#include <random>

#include "gate/result/usage_error.hpp"
#include "tests/support/reports.hpp"

namespace kernel_gate::dashboard {
namespace {

constexpr const char* multipart_type = "Multipart/Form-Data; charset=utf-8; Boundary=\"a;b\"";

std::string awkward_bytes(std::mt19937& random) {
  constexpr std::array pieces{"\r\n", "--", "a;", "\r\n--a", "\"", "\xFF", "x", "\r\n\r\n"};
  std::string bytes(random() % 2, '\0');
  for (auto count = random() % 12; count > 0; --count) bytes += pieces.at(random() % pieces.size());
  return bytes;
}

TEST(Multipart, AnyBytesArriveAsTheyWereAndNoCutBodyPassesForWhole) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    const std::string field = awkward_bytes(random);
    const std::string file = awkward_bytes(random);
    const std::string body = fmt::format(
        "--a;b\r\ncontent-disposition: form-data; name=key\r\n\r\n{}\r\n--a;b\r\n"
        "Content-Disposition: form-data; filename=\"x; name=%22y.py\"; name=\"file\"\r\n"
        "Content-Type: text/plain\r\n\r\n{}\r\n--a;b--",
        field, file);
    const std::vector<FormPart> parts = read_multipart(multipart_type, body);
    ASSERT_EQ(parts.size(), 2U);
    EXPECT_EQ(std::tie(parts[0].name, parts[0].file_name, parts[0].content),
              std::make_tuple("key", std::nullopt, field));
    EXPECT_EQ(std::tie(parts[1].name, parts[1].file_name, parts[1].content),
              std::make_tuple("file", "x; name=\"y.py", file));
    EXPECT_THROW(read_multipart(multipart_type, body.substr(0, random() % body.size())), UsageError);
  }
}

}  // namespace
}  // namespace kernel_gate::dashboard
