#pragma once

#include <cstdint>
#include <map>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include <boost/json/value.hpp>

#include "support/child.h"
#include "support/project.h"

namespace cordon::support {

/// A tool's result. The accessors take a JSON pointer into `structuredContent` without its first slash, such
/// as "error/code" or "files/0/path". They throw, showing the whole result, if it is missing or mistyped.
class Reply {
 public:
  explicit Reply(boost::json::object result) : result_(std::move(result)) {}

  const boost::json::object& result() const { return result_; }
  bool ok() const { return flag("ok"); }
  /// The error code, or "ok".
  std::string code() const { return ok() ? "ok" : str("error/code"); }
  /// The text blocks, joined by newlines.
  std::string text() const;

  bool has(std::string_view pointer) const;
  const boost::json::value& at(std::string_view pointer) const;
  std::string str(std::string_view pointer) const;
  int64_t number(std::string_view pointer) const;
  bool flag(std::string_view pointer) const;
  /// One string member of each object in an array.
  std::vector<std::string> each(std::string_view pointer, std::string_view member) const;

  friend std::ostream& operator<<(std::ostream& stream, const Reply& reply);

 private:
  boost::json::object result_;
};

/// The real binary, serving a project over stdio, and a client for it. Requests are in the handshake era.
class Daemon {
 public:
  /// `program` is the words that start Cordon, where they are not just its path.
  explicit Daemon(const Project& project, const std::vector<std::string>& flags = {},
                  std::vector<std::string> program = {});

  Reply call(std::string_view tool, boost::json::object arguments = {});
  /// exec_command, waiting as long as a call can unless `more` says otherwise.
  Reply exec(std::string_view cmd, boost::json::object more = {});
  /// Runs a result's `next_action`.
  Reply follow(const Reply& reply);

  /// Sends a request without waiting, and gives its id.
  int64_t send(std::string_view method, boost::json::object params = {});
  /// The whole JSON-RPC response to that request.
  boost::json::object receive(int64_t id);
  /// The notifications that have come so far.
  const std::vector<boost::json::object>& notifications() const { return notifications_; }

  Child& process() { return child_; }

 private:
  Child child_;
  int64_t next_id_ = 1;
  std::map<int64_t, boost::json::object> responses_;
  std::vector<boost::json::object> notifications_;
};

}  // namespace cordon::support
