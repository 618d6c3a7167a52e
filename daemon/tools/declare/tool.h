#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "tools/declare/engines.h"
#include "tools/declare/outcome.h"
#include "tools/declare/parameter.h"

// How a tool is declared, called and gathered into a toolset.
namespace cordon::tools {

inline constexpr std::string_view server_name = "cordon";
inline constexpr std::string_view server_title = "Cordon";

/// MCP's hints about what a tool does. Clients decide by them when to ask, so they must be true.
struct Annotations {
  bool read_only = false;
  bool destructive = false;
  bool idempotent = false;
  bool open_world = false;
};

inline constexpr Annotations reads_only{.read_only = true, .idempotent = true};

/// What a handler has besides its typed arguments. It lives only until the handler returns.
struct Call {
  Engines& engines;
  std::string_view tool;
  /// The arguments as given, after checking.
  const boost::json::object& arguments;
  std::stop_token cancelled;
  /// Empty unless the client asked for progress. A copy may be called from any thread.
  std::function<void(std::string_view message)> progress;
  /// Who the call's token stands for, and when that access ends. Empty where no token is needed.
  std::string caller;
  std::stop_token revoked;
  /// Where a delegated task makes the call: its checkout, from the workspace.
  std::string task_checkout;
  /// Whether the client can put a request to the person while a command runs.
  bool can_prompt = false;

  /// This call once more, which is how most next actions start.
  NextAction again() const { return {std::string(tool), arguments}; }
};

/// Ends a call. It may be called from any thread, once.
template <class R = AnyResult>
using Respond = std::function<void(Outcome<R>)>;

struct ToolInfo {
  std::string_view name;
  std::string_view title;
  std::string_view description;
  Annotations annotations;
};

struct Tool {
  ToolInfo info;
  std::vector<Parameter> parameters;
  /// Runs on a worker thread, with arguments that passed check_arguments().
  std::function<void(const Call&, Respond<>)> handler;
  /// The names of the fields that its result declares, as field_names() gives them.
  std::vector<std::string> (*result_fields)() = nullptr;
  /// Rewrites arguments that are spelled as another tool takes them. May be empty.
  std::function<Result<>(boost::json::object& arguments)> adapt;
};

/// What a client sent, adapted and checked.
Result<boost::json::object> read_arguments(const Tool& tool, boost::json::object arguments);

/// A toolset's MCP resources, as protocol::ResourceOutline describes them.
struct Resources {
  boost::json::array fixed;
  boost::json::array templates;
  /// Named "resources/list" and "resources/read". No client can call them as tools.
  std::vector<Tool> handlers;
};

/// The tools that a client sees together.
struct Toolset {
  std::string_view name;
  /// The lines on using its tools, which start a server's `instructions`.
  std::string_view usage;
  /// In the order of `tools/list`.
  std::vector<Tool> tools;
  /// Empty for a toolset that has none.
  std::optional<Resources> resources;
};

/// Null where none has that name.
const Tool* find_tool(const std::vector<Tool>& tools, std::string_view name);

std::vector<Tool> join_groups(std::initializer_list<std::vector<Tool> (*)()> groups);

using StringList = std::vector<std::string>;
using StringMap = std::map<std::string, std::string>;

namespace detail {

// For each type that an argument struct may hold: its parameter type, its default as the schema shows it,
// and how a checked value is read into it.
Parameter shape_of(const std::string& initial);
Parameter shape_of(int64_t initial);
Parameter shape_of(bool initial);
Parameter shape_of(const StringList& initial);
Parameter shape_of(const StringMap& initial);
Parameter shape_of(const boost::json::object& initial);
Parameter shape_of(const boost::json::array& initial);

void read_into(std::string& field, const boost::json::value& value);
void read_into(int64_t& field, const boost::json::value& value);
void read_into(bool& field, const boost::json::value& value);
void read_into(StringList& field, const boost::json::value& value);
void read_into(StringMap& field, const boost::json::value& value);
void read_into(boost::json::object& field, const boost::json::value& value);
void read_into(boost::json::array& field, const boost::json::value& value);

template <class T>
Parameter shape_of(const std::optional<T>& /*initial*/) {
  return {.type = shape_of(T{}).type};
}

template <class T>
void read_into(std::optional<T>& field, const boost::json::value& value) {
  read_into(field.emplace(), value);
}

}  // namespace detail

/// Declares a tool once. `Args` is a struct whose member initializers are the defaults, and the type that the
/// handler returns declares the result (see ToolResult):
///
///     Declaration<CountArgs>({.name = "count", .title = "Count", .description = "..."})
///         .arg("path", &CountArgs::path, "The file", {.required = true})
///         .arg("limit", &CountArgs::limit, "", {.min = 1, .max = 100})
///         .handle(count);
template <class Args>
class Declaration {
 public:
  explicit Declaration(ToolInfo info) : tool_{.info = info} {}

  template <class T, class Owner>
  Declaration& arg(std::string_view name, T Owner::* member, std::string_view description = "",
                   Rules rules = {}) {
    const Args initial{};
    Parameter parameter = detail::shape_of(initial.*member);
    parameter.name = name;
    parameter.description = description;
    parameter.rules = std::move(rules);
    tool_.parameters.push_back(std::move(parameter));
    readers_.emplace_back([name, member](Args& args, const boost::json::object& arguments) {
      if (const auto* value = arguments.if_contains(name)) detail::read_into(args.*member, *value);
    });
    return *this;
  }

  const std::vector<Parameter>& parameters() const { return tool_.parameters; }

  /// Reads arguments that passed check_arguments(), for code that wants them without calling the tool.
  Args read(const boost::json::object& arguments) const { return read(readers_, arguments); }

  /// For a tool that waits. The handler returns at once and responds later, so the wait holds no worker.
  template <class R>
  Tool handle_later(void (*handler)(const Args&, const Call&, Respond<R>)) {
    tool_.handler = [readers = std::move(readers_), handler](const Call& call, Respond<> respond) {
      handler(read(readers, call.arguments), call, std::move(respond));
    };
    return finish<R>();
  }

  template <class R>
  Tool handle(Outcome<R> (*handler)(const Args&, const Call&)) {
    tool_.handler = [readers = std::move(readers_), handler](const Call& call, const Respond<>& respond) {
      respond(handler(read(readers, call.arguments), call));
    };
    return finish<R>();
  }

 private:
  using Reader = std::function<void(Args&, const boost::json::object&)>;

  static Args read(const std::vector<Reader>& readers, const boost::json::object& arguments) {
    Args args{};
    for (const Reader& reader : readers) reader(args, arguments);
    return args;
  }

  template <class R>
  Tool finish() {
    tool_.result_fields = [] { return field_names(fields_of<R>(nullptr, R::declare)); };
    return std::move(tool_);
  }

  Tool tool_;
  std::vector<Reader> readers_;
};

/// The tool's entry in `tools/list`.
boost::json::object to_json(const Tool& tool);

}  // namespace cordon::tools
