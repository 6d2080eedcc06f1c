#pragma once

#include <set>

#include "gate/remote/client_line.hpp"
#include "gate/remote/order.hpp"

namespace kernel_gate::remote {

/// The files that clients have sent, by digest, in the far side's cache. Several agents may share it.
class ObjectStore {
 public:
  ObjectStore(const fs::path& cache, ClientLine& line) : cache_(cache), line_(line) {}

  /// Fetches the pages that it lacks.
  std::vector<ListedFile> read(const Pages& pages);
  /// Fetches the contents that it lacks, and writes the files and links below `root`.
  void write(const std::vector<ListedFile>& files, const fs::path& root);

  /// Removes the files and programs that have not been used for two weeks. It looks once a day.
  void prune() const;

 private:
  [[nodiscard]] fs::path path_of(const std::string& digest) const;
  [[nodiscard]] bool keep_if_intact(const std::string& digest) const;
  void fetch(const std::set<std::string>& digests);
  void receive(const std::string& digest);

  fs::path cache_;
  ClientLine& line_;
  std::mutex fetching_;
};

}  // namespace kernel_gate::remote
