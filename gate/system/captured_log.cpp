#include "gate/system/captured_log.hpp"

#include <fcntl.h>

#include <algorithm>

#include "gate/system/secrets.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {

CapturedLog::CapturedLog() : file_(memory_file()) {
  fcntl(file_.get(), F_SETFL, O_APPEND);
}

void CapturedLog::drop_old_output() const {
  const std::size_t size = file_.file_size();
  if (size <= kept_bytes) return;
  fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
            static_cast<off_t>(size - kept_bytes));
}

std::string CapturedLog::tail() const {
  constexpr std::size_t shown_bytes = 8192;
  constexpr std::size_t shown_lines = 40;
  const std::size_t size = file_.file_size();
  const std::size_t length = std::min(size, kept_bytes);
  // First, since the cut could leave a part of a secret that nothing gives away.
  const std::string clean = redact(file_.read_at(size - length, length));
  return last_lines(std::string_view(clean).substr(clean.size() - std::min(clean.size(), shown_bytes)),
                    shown_lines);
}

std::string cause_of_failure(const std::string& log) {
  constexpr std::string_view prefix = "\nkernel-gate: ";
  const auto start = ("\n" + log).rfind(prefix);
  return trim(start == std::string::npos ? log : log.substr(start + prefix.size() - 1));
}

}  // namespace kernel_gate
