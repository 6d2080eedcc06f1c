#include "gate/worker/launcher.hpp"

#include "gate/worker/embedded_files.hpp"

namespace kernel_gate {
namespace {

// glibc's caches of small blocks keep the slivers around aligned tensors, whose space then cannot be reused:
// by luck, a call cycles through more memory than it needs.
constexpr const char* steady_malloc = "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0";

}  // namespace

fs::path snapshot_folder(const fs::path& scratch, Side side) {
  return scratch / name_of(side) / "tree";
}

Launcher make_launcher(Side side, const fs::path& python, const fs::path& scratch, const fs::path& cache) {
  const fs::path home = scratch / name_of(side);
  const fs::path snapshot = snapshot_folder(scratch, side);
  fs::create_directories(home / "tmp");
  fs::create_directories(snapshot);

  Environment environment = environment_for_user_code();
  environment["TMPDIR"] = scratch;
  environment["PYTHONUTF8"] = "1";
  environment["PYTHONUNBUFFERED"] = "1";  // A crash must not take the last words with it.
  // A server must have no thread pool when it forks. Workers set their own number.
  for (const char* name : {"OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"})
    environment[name] = "1";
  // Caches keyed by content are shared.
  environment.insert({{"TORCHINDUCTOR_CACHE_DIR", cache / "inductor"}, {"TRITON_CACHE_AUTOTUNING", "1"}});
  // Inductor's pool of compilers takes seconds to start, in every worker, and would stay during the timing.
  environment.emplace("TORCHINDUCTOR_COMPILE_THREADS", "1");
  environment["KERNEL_GATE_ARTEFACTS"] = cache / "artefacts";
  environment["KERNEL_GATE_BYTECODE"] = cache / "bytecode";
  if (!environment.emplace("GLIBC_TUNABLES", steady_malloc).second)
    environment["KERNEL_GATE_OWN_TUNABLES"] = "1";
  environment.erase("PYTHONSAFEPATH");  // It would hide the shim from its own start script.
  return {.side = side,
          .server = {.arguments = {python, scratch / "shim/start.py"},
                     .directory = scratch,
                     .environment = std::move(environment)},
          // Extensions are cached by name, so each side needs its own folder.
          .environment = {{"PWD", snapshot},
                          {"TMPDIR", home / "tmp"},
                          {"KERNEL_GATE_SIDE_FOLDER", home / "tmp"},
                          {"TORCH_EXTENSIONS_DIR", home / "extensions"}},
          .imports = {.snapshot = snapshot}};
}

void confine(Launcher& launcher, SandboxView view, const SandboxLimits& limits) {
  Command& server = launcher.server;
  const fs::path own = launcher.imports.snapshot.parent_path() / "private";
  view.shown.insert(view.shown.end(),
                    {launcher.imports.snapshot, fs::path(server.arguments.back()).parent_path()});
  view.writable = own;
  server.sandbox = std::make_shared<Sandbox>(std::move(view), limits);
  server.environment = server.sandbox->environment_from(server.environment, own);
  server.environment["TORCHINDUCTOR_CACHE_DIR"] = own / "inductor";
  server.environment.emplace("TORCHINDUCTOR_COMPILE_THREADS", "1");
  server.environment["KERNEL_GATE_ARTEFACTS"] = own / "artefacts";
  server.environment.erase("KERNEL_GATE_BYTECODE");  // It would count against the limit on its disk.
  server.fixed_addresses = true;  // The sides cannot share a server, but can be laid out alike.
  launcher.environment["TMPDIR"] = server.sandbox->temporary_folder();
  launcher.environment["KERNEL_GATE_SIDE_FOLDER"] = own;
  launcher.environment["TORCH_EXTENSIONS_DIR"] = own / "extensions";
}

void unpack_shim(const fs::path& scratch) {
  for (const EmbeddedFile& file : embedded_files()) write_file(scratch / "shim" / file.name, file.content);
}

}  // namespace kernel_gate
