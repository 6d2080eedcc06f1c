#pragma once

#include "gate/config/node.hpp"
#include "gate/dashboard/access.hpp"
#include "gate/dashboard/http_server.hpp"
#include "gate/dashboard/multipart.hpp"
#include "gate/system/backend.hpp"

namespace kernel_gate::dashboard {

/// The fields of a flat JSON object, as text; null is empty, and a list is joined by commas. Throws
/// UsageError for anything else.
Fields read_json_fields(const std::string& body);

/// One request, and what its caller may see. Mistakes throw UsageError or Refusal.
struct Call {
  const Request& request;
  const hosting::Host& host;
  store::Store& store;
  Viewer viewer;
  std::string parameter;  ///< What stands for the route's {id}.
  Fields fields;          ///< Of the query and the body.
  std::optional<FormPart> file;

  /// On a route that needs one.
  [[nodiscard]] const store::Token& token() const { return viewer.token.value(); }
  /// Trimmed; empty if that leaves nothing.
  [[nodiscard]] std::optional<std::string> text(const std::string& name) const;
  /// For the configuration's readers of single values.
  [[nodiscard]] std::optional<Node> field(const std::string& name) const;
  [[nodiscard]] Node required(const std::string& name) const;
  /// The parameter; 0 if it is no id.
  [[nodiscard]] store::Id id() const;
  /// From `limit` and `cursor`.
  [[nodiscard]] store::Page page(std::size_t usual_limit) const;
  /// From `repository`, `branch`, `pull_request` and `outcome`.
  [[nodiscard]] store::RunFilter run_filter() const;

  // What is hidden from the caller is refused just as what does not exist.
  [[nodiscard]] std::vector<store::Repository> repositories() const;
  [[nodiscard]] store::Repository repository(store::Id id) const;
  /// The one that `repository` names, or else all.
  [[nodiscard]] std::vector<store::Id> chosen_repositories() const;
  [[nodiscard]] store::Run run() const;
  [[nodiscard]] std::string document_of(const store::Run& run) const;
  [[nodiscard]] store::Series series() const;
  // Jobs hold source code, so it is not enough that a repository is public.
  [[nodiscard]] std::vector<store::StoredJob> jobs(const store::Page& page) const;
  [[nodiscard]] store::StoredJob job() const;
  [[nodiscard]] std::string document_of(const store::StoredJob& job) const;
  [[noreturn]] void refuse_as_absent() const;

  /// Behind a TLS proxy too.
  [[nodiscard]] bool is_secure() const;
  /// As the caller reached it, without a path.
  [[nodiscard]] std::string own_url() const;
};

std::string as_cursor(const store::Position& position);

/// The cursor of the next page, if this one is full.
template <typename Record>
std::optional<std::string> cursor_after(const std::vector<Record>& records, const store::Page& page) {
  return records.size() < page.limit ? std::nullopt : std::optional(as_cursor(records.back().position));
}

}  // namespace kernel_gate::dashboard
