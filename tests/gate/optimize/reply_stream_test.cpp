#include "gate/optimize/reply_stream.hpp"

#include <gtest/gtest.h>

#include <random>

namespace kernel_gate::optimize {
namespace {

TEST(ReplyStream, EventsAreTheSameWhereverTheBodyIsCut) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::string body = ": keep-alive\n\n";
    std::vector<std::int64_t> sent(random() % 20);
    for (std::int64_t& number : sent) {
      number = static_cast<std::int64_t>(random() % 1000);
      body += "event: part\ndata:" + std::string(random() % 2, ' ') +
              dump_json({{"n", number}, {"text", "data: \n"}}) + (random() % 2 == 0 ? "\r\n\r\n" : "\n\n");
    }
    body += "data: [DONE]\n\n";
    EventReader reader;
    std::vector<std::int64_t> read;
    for (std::size_t length = 0; length < body.size();) {
      length += random() % 40;
      reader.read(std::string_view(body).substr(0, length),
                  [&](const nlohmann::json& event) { read.push_back(whole_at(event, "/n")); });
    }
    EXPECT_EQ(read, sent);
  }
}

TEST(ReplyStream, OnlyLongExactRepetitionIsACircle) {
  std::string unrolled;
  std::string circle = "Idea: faster\n";
  for (int line = 0; line < 400; ++line) {
    unrolled += "total += x[" + std::to_string(line) + "] * scale\n";
    circle += "total += x[0] * scale\n";
    EXPECT_FALSE(is_going_in_circles(unrolled));
    EXPECT_EQ(is_going_in_circles(circle), circle.size() > 6012);
  }
}

}  // namespace
}  // namespace kernel_gate::optimize
