#include "gate/worker/launcher.hpp"

#include "gate/worker/embedded_files.hpp"

namespace kernel_gate {

fs::path snapshot_folder(const fs::path& scratch, Side side) {
  return scratch / name_of(side) / "tree";
}

Launcher make_launcher(Side side, const fs::path& python, const fs::path& scratch, const fs::path& cache) {
  const fs::path home = scratch / name_of(side);
  const fs::path snapshot = snapshot_folder(scratch, side);
  for (const EmbeddedFile& file : embedded_files()) write_file(home / "shim" / file.name, file.content);
  fs::create_directories(home / "tmp");
  fs::create_directories(snapshot);

  Environment environment = environment_for_user_code();
  environment["PWD"] = snapshot;
  environment["TMPDIR"] = home / "tmp";
  environment["PYTHONUTF8"] = "1";
  environment["PYTHONUNBUFFERED"] = "1";  // A crash must not take the last words with it.
  // A server must have no thread pool when it forks. Workers set their own number.
  for (const char* name : {"OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"}) environment[name] = "1";
  // Caches keyed by name are each side's own; those keyed by content are shared.
  environment["TORCH_EXTENSIONS_DIR"] = home / "extensions";
  environment.insert({{"TORCHINDUCTOR_CACHE_DIR", cache / "inductor"}, {"TRITON_CACHE_AUTOTUNING", "1"}});
  environment.erase("PYTHONSAFEPATH");  // It would hide the shim from its own start script.
  return {.side = side,
          .command = {.arguments = {python, home / "shim/start.py"}, .directory = snapshot, .environment = std::move(environment)},
          .imports = {.snapshot = snapshot}};
}

std::vector<std::string> available_runtimes() {
  std::vector<std::string> names;
  for (const EmbeddedFile& file : embedded_files()) {
    const fs::path path(file.name);
    if (path.parent_path().filename() == "runtimes" && path.stem() != "__init__") names.push_back(path.stem());
  }
  return names;
}

}  // namespace kernel_gate
