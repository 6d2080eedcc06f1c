#include "gate/dashboard/http_server.hpp"

#include <sys/resource.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <csignal>
#include <list>
#include <sstream>

#include "gate/result/usage_error.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::dashboard {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using Error = boost::system::error_code;
using Seconds = std::chrono::seconds;
// One type for every step, as each further one would compile Beast's operations again.
using Step = std::function<void(const Error&, std::size_t)>;

constexpr Seconds header_limit{30};
constexpr Seconds transfer_limit{120};
constexpr Seconds farewell_limit{5};
constexpr std::uint32_t largest_header_bytes = 32 << 10U;
constexpr std::size_t most_connections = 1000;
constexpr std::size_t most_held_bytes = std::size_t{512} << 20U;
constexpr std::size_t slowest_bytes_a_second = 128 << 10U;
constexpr rlim_t other_descriptors = 64;

Seconds time_for(std::size_t bytes) {
  return transfer_limit + Seconds(bytes / slowest_bytes_a_second);
}

std::string serialise(const Response& response, bool is_head, bool stays_open) {
  http::response<http::empty_body> head;
  head.result(static_cast<unsigned>(response.status));
  for (const auto& [name, value] : response.headers) head.set(name, value);
  if (!response.content_type.empty()) head.set(http::field::content_type, response.content_type);
  if (head.result() != http::status::no_content) head.content_length(response.body.size());
  head.set(http::field::connection, stays_open ? "keep-alive" : "close");
  std::ostringstream text;
  text << head.base();
  return is_head ? text.str() : text.str() + response.body;
}

class Connection;

/// Only the waiting thread touches this, and the connections.
struct Server {
  const Service& service;
  std::list<Connection*> connections;  ///< Those that have waited longest first.
  std::size_t held_bytes = 0;
  bool is_stopping = false;
  asio::io_context waiting{1};
  // Apart, so that pages do not queue behind uploads that wait for the disk.
  asio::thread_pool readers{3};
  asio::thread_pool writers{3};
  asio::thread_pool waiters{8};
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Server& server, tcp::socket socket)
      : server_(server),
        socket_(std::move(socket)),
        deadline_(server.waiting),
        place_(server.connections.insert(server.connections.end(), this)) {
    Error ignored;
    ignored = socket_.set_option(tcp::no_delay(true), ignored);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { close(); }

  void read_header() {
    hold(0);
    buffer_.shrink_to_fit();
    parser_.emplace();
    parser_->header_limit(largest_header_bytes);
    parser_->body_limit(std::numeric_limits<std::uint64_t>::max());
    allow(header_limit);
    http::async_read_header(socket_, buffer_, *parser_, then(&Connection::take_header));
  }

  void close() {
    if (!socket_.is_open()) return;
    hold(0);
    Error ignored;
    ignored = socket_.close(ignored);
    server_.connections.erase(place_);
  }

  /// Lets an answer that is on its way arrive.
  void wind_down() {
    if (state_ == State::reading) close();
    if (state_ == State::writing) close_after(farewell_limit);
  }

  /// Closes the connections that have waited longest, until there are few enough and they hold little enough.
  static void make_room(Server& server, std::size_t most) {
    for (auto next = server.connections.begin(); next != server.connections.end();) {
      const bool is_crowded = server.connections.size() > most;
      if (!is_crowded && server.held_bytes <= most_held_bytes) return;
      Connection& oldest = **next++;
      if (oldest.state_ != State::answering && (is_crowded || oldest.held_bytes_ > small_body_bytes))
        oldest.close();
    }
  }

 private:
  enum class State { reading, answering, writing };

  /// An error of the network ends the connection; a client's mistake gets its answer first.
  Step then(void (Connection::*step)()) {
    return [self = shared_from_this(), step](const Error& error, std::size_t /*bytes*/) {
      if (!self->socket_.is_open()) return;
      if (!error) return std::invoke(step, self);
      const bool is_mistake = error.category() == Error(http::error::bad_target).category() &&
                              error != http::error::end_of_stream && error != http::error::partial_message;
      if (is_mistake)
        self->refuse(error == http::error::header_limit ? 431 : 400,
                     "That is no HTTP request: " + error.message() + ".");
    };
  }

  void hold(std::size_t bytes) { server_.held_bytes += bytes - std::exchange(held_bytes_, bytes); }

  void close_after(Seconds limit) {
    deadline_.expires_after(limit);
    deadline_.async_wait([weak = weak_from_this()](const Error& error) {
      const auto self = weak.lock();
      if (!error && self && self->state_ != State::answering) self->close();
    });
  }

  void allow(Seconds limit) {
    server_.connections.splice(server_.connections.end(), server_.connections, place_);
    close_after(server_.is_stopping ? farewell_limit : limit);
  }

  void take_header() {
    const auto& message = parser_->get();
    request_ = {message.method() == http::verb::head ? "GET" : std::string(message.method_string()),
                std::string(message.target())};
    for (const auto& field : message) {
      std::string& value = request_.headers[lower_case(std::string(field.name_string()))];
      value += (value.empty() ? "" : "; ") + std::string(field.value());
    }
    Error gone;
    request_.peer = replace_all(socket_.remote_endpoint(gone).address().to_string(), "::ffff:", "");
    limit_ = {};
    if (!parser_->chunked() && parser_->content_length().value_or(0) <= small_body_bytes)
      return invite_body();
    ask(server_.readers, [](Connection& self) -> std::optional<Response> {
      auto verdict = self.server_.service.admit_body(self.request_);
      if (auto* refusal = std::get_if<Response>(&verdict)) return std::move(*refusal);
      self.limit_ = std::get<BodyLimit>(verdict);
      self.request_.is_admitted = true;
      return std::nullopt;
    });
  }

  void invite_body() {
    allow(time_for(parser_->content_length().value_or(limit_.bytes)));
    if (parser_->is_done() || lower_case(request_.header("expect")) != "100-continue") return read_body();
    outgoing_ = "HTTP/1.1 100 Continue\r\n\r\n";
    asio::async_write(socket_, asio::buffer(outgoing_), then(&Connection::read_body));
  }

  void read_body() {
    std::string& body = parser_->get().body();
    if (body.size() > limit_.bytes) return refuse(413, limit_.complaint);
    hold(body.size());
    if (parser_->is_done()) {
      request_.body = std::move(body);
      asio::thread_pool& quick = request_.method == "GET" ? server_.readers : server_.writers;
      return ask(server_.service.is_slow(request_) ? server_.waiters : quick,
                 [](Connection& self) { return std::optional(self.server_.service.answer(self.request_)); });
    }
    buffer_.reserve(small_body_bytes);  // Or Beast reads 512 bytes at a time.
    http::async_read_some(socket_, buffer_, *parser_, then(&Connection::read_body));
    make_room(server_, most_connections);
  }

  /// On another thread. Without a response, the body is read next.
  void ask(asio::thread_pool& pool, std::optional<Response> (*question)(Connection&)) {
    state_ = State::answering;
    asio::post(
        pool, [self = shared_from_this(), question, work = asio::make_work_guard(server_.waiting)]() mutable {
          std::optional<Response> response = question(*self);
          asio::post(work.get_executor(), [self = std::move(self), response = std::move(response)] {
            self->state_ = State::reading;
            if (response)
              return self->send(*response, self->parser_->is_done() && self->parser_->keep_alive());
            if (!self->server_.is_stopping) self->invite_body();
          });
        });
  }

  void refuse(int status, const std::string& cause) { send(server_.service.complain(status, cause), false); }

  void send(const Response& response, bool stays_open) {
    state_ = State::writing;
    stays_open_ = stays_open && !server_.is_stopping;
    outgoing_ = serialise(response, parser_->get().method() == http::verb::head, stays_open_);
    std::string().swap(request_.body);
    parser_.reset();
    hold(outgoing_.size());
    allow(time_for(outgoing_.size()));
    asio::async_write(socket_, asio::buffer(outgoing_), then(&Connection::finish));
    make_room(server_, most_connections);
  }

  void finish() {
    state_ = State::reading;
    std::string().swap(outgoing_);
    if (server_.is_stopping) return;
    if (stays_open_) return read_header();
    // Closing on a client that is still sending would reset the connection, and lose the answer.
    Error ignored;
    ignored = socket_.shutdown(tcp::socket::shutdown_send, ignored);
    hold(0);
    allow(farewell_limit);
    discard();
  }

  void discard() {
    buffer_.clear();
    socket_.async_read_some(buffer_.prepare(small_body_bytes), then(&Connection::discard));
  }

  Server& server_;
  tcp::socket socket_;
  asio::steady_timer deadline_;
  std::list<Connection*>::iterator place_;
  boost::beast::flat_buffer buffer_{small_body_bytes};
  std::optional<http::request_parser<http::string_body>> parser_;
  Request request_;
  BodyLimit limit_;
  std::string outgoing_;
  std::size_t held_bytes_ = 0;
  State state_ = State::reading;
  bool stays_open_ = false;
};

/// As many as there are descriptors for.
std::size_t allowed_connections() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  return std::min<rlim_t>(most_connections,
                          std::max(limit.rlim_cur, 2 * other_descriptors) - other_descriptors);
}

tcp::acceptor listen_at(const Address& address, asio::io_context& context) {
  try {
    const auto found =
        tcp::resolver(context).resolve(address.host, address.port, tcp::resolver::numeric_service);
    return {context, found.begin()->endpoint()};
  } catch (const boost::system::system_error& error) {
    throw UsageError("Cannot listen on " + address.host + ":" + address.port + ": " + error.code().message() +
                     ". Pass another address as --listen.");
  }
}

}  // namespace

std::string Request::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

void serve_http(const Address& address, const Service& service,
                const std::function<void(int, bool)>& on_listening) {
  Server server{service};
  tcp::acceptor acceptor = listen_at(address, server.waiting);
  asio::steady_timer pause(server.waiting);
  const std::size_t most = allowed_connections();
  std::function<void()> accept = [&] {
    acceptor.async_accept([&](const Error& error, tcp::socket socket) {
      if (server.is_stopping) return;
      if (!error) {
        std::make_shared<Connection>(server, std::move(socket))->read_header();
        Connection::make_room(server, most);
        return accept();
      }
      pause.expires_after(std::chrono::milliseconds(50));
      pause.async_wait([&](const Error& /*cancelled*/) { accept(); });
    });
  };
  asio::signal_set signals(server.waiting, SIGINT, SIGTERM, SIGHUP);
  signals.async_wait([&](const Error& /*cancelled*/, int /*signal*/) {
    server.is_stopping = true;
    acceptor.close();
    for (Connection* connection : std::list(server.connections)) connection->wind_down();
  });
  accept();
  on_listening(acceptor.local_endpoint().port(), acceptor.local_endpoint().address().is_loopback());
  server.waiting.run();
}

}  // namespace kernel_gate::dashboard
