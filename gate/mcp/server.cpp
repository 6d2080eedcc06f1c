// JSON-RPC, a message to a line: with `initialize`, and in the later form that has no handshake.
#include "gate/mcp/server.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>

#include "gate/mcp/views.hpp"
#include "gate/result/json_reading.hpp"
#include "gate/system/backend.hpp"
#include "gate/system/interrupt.hpp"
#include "gate/system/secrets.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::mcp {
namespace {

constexpr std::array versions_with_handshake{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};
constexpr const char* current_version = "2026-07-28";
constexpr const char* version_key = "io.modelcontextprotocol/protocolVersion";
constexpr std::size_t longest_message_bytes = std::size_t{4} << 20U;
constexpr std::size_t longest_batch = 100;

constexpr const char* instructions =
    "Measures kernels, and verifies rewrites of them. Long work returns a job: poll `get_job`. Report only "
    "speed-ups that these tools measured. Ask the user before `optimize`, and before editing their source.";

enum class Code {
  parse_error = -32700,
  invalid_request = -32600,
  unknown_method = -32601,
  invalid_params = -32602,
  unsupported_version = -32022
};

struct RpcError {
  Code code;
  std::string message;
  Json data;
};

/// Null if `object` is none, or lacks it.
Json member(const Json& object, const char* name) {
  return object.is_object() ? object.value(name, Json()) : Json();
}

Json as_tool_result(const Json& answer) {
  return {{"content", {{{"type", "text"}, {"text", dump_json(answer)}}}},
          {"structuredContent", answer},
          {"isError", member(answer, "state") == "failed"}};
}

/// A tool's failure is an answer, which the model can act on.
Json guarded(const std::function<Json()>& call) {
  std::string cause;
  try {
    return as_tool_result(call());
  } catch (const BackendError& error) {
    cause = fmt::format("The dashboard {}.", error.what());
  } catch (const std::exception& error) {
    cause = error.what();
  }
  return {{"content", {{{"type", "text"}, {"text", cause}}}}, {"isError", true}};
}

/// The answers to a list of requests, which go out together once no call holds it any more.
using Batch = std::shared_ptr<Json>;

struct Call {
  Batch batch;
  Json id;
  Json meta;
  bool is_current = false;  ///< Of the form without a handshake.
};

/// A call whose answer waits for a task's end.
struct Waiting {
  Call call;
  std::string task;
  double seconds = 0;
  bool started_it = false;
  Stopwatch since;
  std::string progress;  ///< The last that was told.
  int steps = 0;
};

class Server {
 public:
  explicit Server(const Settings& settings) : session_{settings, Tasks(settings.root)}, tools_(read_tools()) {
    std::ranges::move(write_tools(), std::back_inserter(tools_));
    if (settings.dashboard) std::ranges::move(server_tools(), std::back_inserter(tools_));
  }

  void run() {
    while (is_open_) {
      const bool is_busy = session_.tasks.advance();
      std::erase_if(waiting_, [&](Waiting& each) { return attend(each); });
      send_whole_batches();
      throw_if_interrupted();
      pollfd input{STDIN_FILENO, POLLIN, 0};
      if (poll(&input, 1, is_busy ? 0 : 1000) > 0) read_input();
    }
  }

 private:
  void read_input() {
    std::string chunk(longest_message_bytes / 16, '\0');
    const ssize_t size = read(STDIN_FILENO, chunk.data(), chunk.size());
    if (size < 0 && errno == EINTR) return;
    is_open_ = size > 0;
    chunk.resize(is_open_ ? static_cast<std::size_t>(size) : 0);
    for (const char letter : is_open_ ? chunk : "\n") {
      if (letter == '\n') {
        take_line(std::exchange(line_, ""));
        send_whole_batches();
      } else if (line_.size() <= longest_message_bytes) {
        line_ += letter;
      }
    }
  }

  void write_line(const Json& json) {
    if (!output_.write_all(redact(dump_json(json)) + '\n')) is_open_ = false;
  }

  void send(Json message, const Batch& batch = nullptr) {
    message["jsonrpc"] = "2.0";
    if (!batch) return write_line(message);
    batch->push_back(std::move(message));
  }

  void send_whole_batches() {
    std::erase_if(batches_, [&](const Batch& batch) {
      const bool is_whole = batch.use_count() == 1;
      if (is_whole && !batch->empty()) write_line(*batch);
      return is_whole;
    });
  }

  void reply(const Call& call, Json result) {
    if (call.is_current) result["resultType"] = "complete";
    send({{"id", call.id}, {"result", std::move(result)}}, call.batch);
  }

  void refuse(const Call& call, const RpcError& error) {
    Json body{{"code", static_cast<int>(error.code)}, {"message", error.message}};
    if (!error.data.is_null()) body["data"] = error.data;
    send({{"id", call.id}, {"error", body}}, call.batch);
  }

  static Json parse(const std::string& line) {
    if (line.size() > longest_message_bytes)
      throw RpcError{Code::invalid_request, "A message may have 4 MiB."};
    try {
      return json_reading::parse(line);
    } catch (const UsageError& error) {
      throw RpcError{Code::parse_error, fmt::format("The line is no message: {}.", error.what())};
    }
  }

  void take_line(const std::string& line) {
    if (trim(line).empty()) return;
    try {
      const Json message = parse(line);
      if (!message.is_array() || message.empty()) return take_message(message, nullptr);
      if (message.size() > longest_batch)
        throw RpcError{Code::invalid_request, fmt::format("A batch may have {} messages.", longest_batch)};
      const Batch& batch = batches_.emplace_back(std::make_shared<Json>(Json::array()));
      for (const Json& each : message) take_message(each, batch);
    } catch (const RpcError& error) {
      refuse({}, error);
    }
  }

  void take_message(const Json& message, const Batch& batch) {
    Call call{batch};
    try {
      if (message.contains("result") || message.contains("error")) return;
      const Json id = member(message, "id");
      if (id.is_string() || id.is_number()) call.id = id;
      const Json method = member(message, "method");
      if (!method.is_string() || (message.contains("id") && call.id.is_null()))
        throw RpcError{Code::invalid_request, "A request is one object, with a method and an id."};
      const Json parameters = member(message, "params");
      call.meta = member(parameters, "_meta");
      if (!call.id.is_null()) return dispatch(call, method, parameters);
      if (method == "notifications/cancelled") withdraw(member(parameters, "requestId"));
    } catch (const RpcError& error) {
      refuse(call, error);
    }
  }

  static bool is_of_current_form(const Json& meta) {
    const Json version = member(meta, version_key);
    if (version.is_null()) return false;
    if (version != current_version)
      throw RpcError{Code::unsupported_version,
                     "Unsupported protocol version",
                     {{"supported", {current_version}}, {"requested", version}}};
    if (!member(meta, "io.modelcontextprotocol/clientCapabilities").is_object())
      throw RpcError{Code::invalid_params, "_meta lacks io.modelcontextprotocol/clientCapabilities."};
    return true;
  }

  void dispatch(Call& call, const std::string& method, const Json& parameters) {
    const Json identity{{"name", "kernel-gate"}, {"version", KERNEL_GATE_VERSION}};
    Json result{{"capabilities", {{"tools", Json::object()}}}, {"instructions", instructions}};
    if (method == "initialize") {
      const Json asked = member(parameters, "protocolVersion");
      const bool is_known =
          std::ranges::any_of(versions_with_handshake, [&](const char* each) { return asked == each; });
      result.update({{"protocolVersion", is_known ? asked : Json(versions_with_handshake.front())},
                     {"serverInfo", identity}});
      return reply(call, result);
    }
    call.is_current = is_of_current_form(call.meta);
    if (method == "ping") return reply(call, Json::object());
    if (method == "tools/call") return call_tool(call, parameters);
    if (method == "tools/list") {
      result = {{"tools", list_tools()}};
    } else if (method == "server/discover") {
      if (!call.is_current) throw RpcError{Code::invalid_params, fmt::format("_meta lacks {}.", version_key)};
      result.update({{"supportedVersions", {current_version}},
                     {"_meta", {{"io.modelcontextprotocol/serverInfo", identity}}}});
    } else {
      throw RpcError{Code::unknown_method, "Method not found"};
    }
    if (call.is_current) result.update({{"ttlMs", 0}, {"cacheScope", "private"}});
    reply(call, result);
  }

  [[nodiscard]] bool offers(const Tool& tool) const {
    return tool.effect == Effect::reads || !session_.settings.is_read_only;
  }

  [[nodiscard]] Json list_tools() const {
    Json list = Json::array();
    for (const Tool& tool : tools_) {
      if (offers(tool)) list.push_back(tool.describe());
    }
    return list;
  }

  void call_tool(const Call& call, const Json& parameters) {
    const Json name = member(parameters, "name");
    const auto tool = std::ranges::find_if(tools_, [&](const Tool& each) { return name == each.name; });
    if (tool == tools_.end()) throw RpcError{Code::invalid_params, "Unknown tool: " + dump_json(name)};
    if (!offers(*tool))
      throw RpcError{Code::invalid_params,
                     fmt::format("`{}` is refused, as this server is read-only.", tool->name)};
    std::optional<Waiting> waiting;
    const Json result = guarded([&] {
      const Json given = member(parameters, "arguments");
      const Json arguments = tool->check(given.is_null() ? Json::object() : given, session_.settings.root);
      Json answer = tool->call(session_, *tool, arguments);
      const Task* task = tool->usual_wait ? session_.tasks.find(answer.at("job_id")) : nullptr;
      if (task != nullptr && !task->is_over() && arguments["wait_seconds"] > 0)
        waiting = {call, task->id, arguments["wait_seconds"], tool->effect != Effect::reads};
      return answer;
    });
    if (!waiting) return reply(call, result);
    waiting_.push_back(std::move(*waiting));
  }

  /// True once it is answered.
  bool attend(Waiting& waiting) {
    const Task& task = *session_.tasks.find(waiting.task);
    if (task.is_over() || waiting.since.seconds() >= waiting.seconds) {
      reply(waiting.call, guarded([&] { return view_job(session_, waiting.task); }));
      return true;
    }
    const Json token = member(waiting.call.meta, "progressToken");
    if (token.is_null() || std::exchange(waiting.progress, task.progress) == task.progress) return false;
    send({{"method", "notifications/progress"},
          {"params", {{"progressToken", token}, {"progress", ++waiting.steps}, {"message", task.progress}}}});
    return false;
  }

  /// A job that the call started goes too, since nobody will learn its id.
  void withdraw(const Json& id) {
    std::erase_if(waiting_, [&](const Waiting& each) {
      if (each.call.id == id && each.started_it) session_.tasks.cancel(each.task);
      return each.call.id == id;
    });
  }

  Session session_;
  std::vector<Tool> tools_;
  Descriptor output_{STDOUT_FILENO};
  std::string line_;
  std::list<Waiting> waiting_;
  std::list<Batch> batches_;
  bool is_open_ = true;
};

}  // namespace

void serve(const Settings& settings) {
  Server(settings).run();
}

}  // namespace kernel_gate::mcp
