#include "gate/cli/figures_output.hpp"

#include "gate/cli/console.hpp"
#include "gate/system/files.hpp"

namespace kernel_gate {

FiguresOutput::FiguresOutput(const Arguments& arguments) : file_(arguments.one("--json")) {
  if (file_ && file_ != "-") require_writable(*file_);
}

Option FiguresOutput::option() {
  return {"--json", "FILE", "Write the figures as JSON; - for standard output"};
}

void FiguresOutput::deliver(const std::string& table, const std::string& json) const {
  print(file_ == "-" ? stderr : stdout, table);
  if (file_ == "-") {
    print(stdout, json);
  } else if (file_) {
    write_output_file(*file_, json);
  }
}

}  // namespace kernel_gate
