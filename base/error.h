// Expected failures: their codes, and how they are made and passed up.

#pragma once

#include <cerrno>
#include <expected>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>

namespace cordon {

/// The error codes that clients see. Their names, categories and retry advice are a table in error.cpp.
enum class Code {
  absolute_path_denied,
  binary_file,
  command_closed,
  command_limit_reached,
  command_not_found,
  git_error,
  internal_error,
  invalid_argument,
  is_directory,
  model_not_configured,
  no_space,
  not_a_directory,
  not_a_file,
  not_found,
  output_too_large,
  patch_conflict,
  patch_context_ambiguous,
  patch_context_not_found,
  patch_failed,
  patch_hunks_overlap,
  patch_rollback_failed,
  path_claimed,
  path_outside_workspace,
  permission_denied,
  permission_pending,
  permission_required,
  runtime_dir_unwritable,
  sandbox_unavailable,
  symlink_escape,
  task_limit_reached,
  task_running,
  unsupported_encoding,
  workspace_busy,
};

struct CodeInfo {
  Code code;
  std::string_view name;
  std::string_view category;
  /// Whether the same call may succeed later without any change to its arguments.
  bool retryable;
};

const CodeInfo& describe(Code code);

/// An expected failure. The message names the cause and, where there is one, the remedy.
struct Error {
  Code code = Code::internal_error;
  std::string message;
  /// The errno behind the failure, or 0.
  int system_error = 0;
};

template <class T = void>
using Result = std::expected<T, Error>;

template <class... Args>
std::unexpected<Error> fail(Code code, fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected(Error{code, fmt::format(format, std::forward<Args>(args)...)});
}

/// "`action`: <the errno's text>", with the code that fits the errno.
Error system_error(int number, std::string_view action);

/// Reports the current errno. Call it straight after the call that failed.
template <class... Args>
std::unexpected<Error> fail_errno(fmt::format_string<Args...> action, Args&&... args) {
  const int number = errno;
  return std::unexpected(system_error(number, fmt::format(action, std::forward<Args>(args)...)));
}

namespace detail {
template <class T, class E>
T take_value(std::expected<T, E>&& result) {
  return std::move(*result);
}
template <class E>
void take_value(std::expected<void, E>&& /*result*/) {}
}  // namespace detail

}  // namespace cordon

/// Yields the value of a std::expected, or returns its error from the enclosing function.
/// It does not belong in a coroutine or inside a braced initializer.
#define TRY(...) CORDON_TRY_AS(CORDON_JOIN(tried, __COUNTER__), __VA_ARGS__)
#define CORDON_JOIN(a, b) CORDON_JOIN_EXPANDED(a, b)
#define CORDON_JOIN_EXPANDED(a, b) a##b
#define CORDON_TRY_AS(name, ...)                                        \
  ({                                                                    \
    auto name = (__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */ \
    if (!(name)) return ::std::unexpected(std::move((name).error()));   \
    ::cordon::detail::take_value(std::move(name));                      \
  })
