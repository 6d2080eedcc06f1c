#include "gate/remote/job_board.hpp"

#include <fmt/format.h>

namespace kernel_gate::remote {

void JobBoard::Line::stage(const std::string& text) {
  const std::scoped_lock lock(board_.mutex_);
  (board_.progress_.*(board_.is_alone_ ? &Progress::stage : &Progress::update))(name_ + ": " + text);
}

void JobBoard::Line::update(const std::string& text) {
  const std::scoped_lock lock(board_.mutex_);
  board_.progress_.update(board_.is_alone_ ? text : name_ + ": " + text);
}

void JobBoard::Line::announce(const std::string& text) {
  const std::scoped_lock lock(board_.mutex_);
  board_.progress_.announce(board_.is_alone_ ? text : fmt::format("{} ({})", text, name_));
}

void JobBoard::count(std::size_t queued, std::size_t running, std::size_t done) {
  const std::scoped_lock lock(mutex_);
  if (!is_alone_) progress_.stage(fmt::format("Jobs: {} queued, {} running, {} done", queued, running, done));
}

}  // namespace kernel_gate::remote
