#include "endpoint.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <gtest/gtest.h>

#include "base/io.h"
#include "base/text.h"

namespace cordon::scripted {
namespace {

namespace json = boost::json;

bool read_more(int connection, std::string& input) {
  std::array<char, 64 * kib> buffer{};
  const ssize_t count = ::read(connection, buffer.data(), buffer.size());
  if (count > 0) input.append(buffer.data(), count);
  return count > 0;
}

std::optional<Request> read_request(int connection) {
  constexpr std::string_view length_header = "Content-Length: ";
  std::string input;
  while (!input.contains("\r\n\r\n")) {
    if (!read_more(connection, input)) return std::nullopt;
  }
  Request request{.head = input.substr(0, input.find("\r\n\r\n") + 4)};
  const size_t length =
      std::stoul(request.head.substr(request.head.find(length_header) + length_header.size()));
  while (input.size() < request.head.size() + length) {
    if (!read_more(connection, input)) return std::nullopt;
  }
  request.body = input.substr(request.head.size());
  request.messages = json::parse(request.body).at("messages").as_array();
  return request;
}

void expect_well_formed(const json::array& messages) {
  std::deque<json::value> open_calls;
  std::string roles;
  for (const json::value& each : messages) {
    roles += each.at("role").as_string().front();
    EXPECT_TRUE(each.at("content").is_string()) << each;
    EXPECT_TRUE(each.at("content") != "" || each.as_object().contains("tool_calls")) << each;
    ASSERT_EQ(roles.back() == 't', !open_calls.empty()) << messages;
    if (roles.back() == 't') {
      EXPECT_EQ(each.at("tool_call_id"), open_calls.front());
      open_calls.pop_front();
    }
    if (!each.as_object().contains("tool_calls")) continue;
    for (const json::value& made : each.at("tool_calls").as_array()) {
      open_calls.push_back(made.at("id"));
      EXPECT_TRUE(json::parse(made.at("function").at("arguments").as_string()).is_object());
    }
  }
  EXPECT_TRUE(open_calls.empty() && roles.starts_with("su") && !roles.ends_with('a')) << roles;
  for (const char* pair : {"uu", "tu", "aa"}) EXPECT_FALSE(roles.contains(pair)) << roles;
}

}  // namespace

std::string Request::last(size_t back) const {
  return std::string(messages.at(messages.size() - 1 - back).at("content").as_string());
}

Answer message(json::object fields, std::string_view finish_reason) {
  fields["role"] = "assistant";
  json::object choice{{"index", 0}, {"finish_reason", finish_reason}};
  choice["message"] = std::move(fields);
  json::object top{{"usage", json::object{{"prompt_tokens", 100}, {"completion_tokens", 10}}}};
  top["choices"].emplace_array().push_back(std::move(choice));
  return {json::serialize(top)};
}

Answer says(std::string_view text) {
  return message({{"content", text}});
}

json::value call(std::string_view tool, const json::object& arguments) {
  static std::atomic<int> count = 0;
  return json::object{{"id", fmt::format("call_{}", ++count)},
                      {"type", "function"},
                      {"function", json::object{{"name", tool}, {"arguments", json::serialize(arguments)}}}};
}

Answer calls(json::array all) {
  json::object fields{{"content", nullptr}};
  fields["tool_calls"] = std::move(all);
  return message(std::move(fields), "tool_calls");
}

Answer calls(std::string_view tool, const json::object& arguments) {
  return calls(json::array(1, call(tool, arguments)));
}

Endpoint::Endpoint() : listener_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* plain = reinterpret_cast<sockaddr*>(&address);
  if (::bind(listener_.get(), plain, size) != 0 || ::listen(listener_.get(), 64) != 0 ||
      ::getsockname(listener_.get(), plain, &size) != 0) {
    throw std::runtime_error("cannot listen on the loopback");
  }
  port_ = ntohs(address.sin_port);
  acceptor_ = std::jthread([this] {
    while (Fd connection{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)})
      servers_.emplace_back(
          [this, fd = connections_.emplace_back(std::move(connection)).get()] { serve(fd); });
  });
}

Endpoint::~Endpoint() {
  ::shutdown(listener_.get(), SHUT_RDWR);
  acceptor_.join();
  for (const Fd& connection : connections_) ::shutdown(connection.get(), SHUT_RDWR);
}

std::string Endpoint::url() const {
  return fmt::format("http://127.0.0.1:{}/v1", port_);
}

void Endpoint::script(const std::string& instruction, const std::vector<Step>& steps) {
  const std::scoped_lock lock(mutex_);
  scripts_.insert_or_assign(instruction, std::deque(steps.begin(), steps.end()));
}

std::vector<Request> Endpoint::requests() {
  const std::scoped_lock lock(mutex_);
  return requests_;
}

Answer Endpoint::answer(const Request& request) {
  std::unique_lock lock(mutex_);
  requests_.push_back(request);
  expect_well_formed(request.messages);
  std::deque<Step>& steps =
      scripts_.at(std::string(split(request.messages.at(1).at("content").as_string(), '\n')[0]));
  const Step step = steps.front();
  if (steps.size() > 1) steps.pop_front();
  lock.unlock();
  return step.answer(request);
}

void Endpoint::serve(int connection) {
  while (const std::optional<Request> request = read_request(connection)) {
    const Answer given = answer(*request);
    if (given.stalls) {
      ++stalled;
      for (std::string ignored; read_more(connection, ignored);) ignored.clear();
      --stalled;
      return;
    }
    const std::string text = fmt::format("HTTP/1.1 {} Status\r\nContent-Length: {}\r\n{}\r\n{}", given.status,
                                         given.body.size(), given.headers, given.body);
    // Status 0 hangs up.
    if (given.status == 0 || ::send(connection, text.data(), text.size(), MSG_NOSIGNAL) < 0) break;
  }
  ::shutdown(connection, SHUT_RDWR);
}

}  // namespace cordon::scripted
