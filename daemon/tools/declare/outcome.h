#pragma once

#include <concepts>
#include <cstdint>
#include <expected>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <boost/json/value.hpp>

#include "base/error.h"
#include "permissions/request.h"
#include "tools/declare/fields.h"

// What a tool gives back: a result of its own type, or a Failure. Both stay typed until the functions at the
// end of this file turn them into what a client or --json gets.
namespace cordon::tools {

/// A call that continues from this one, ready to run.
struct NextAction {
  std::string tool;
  boost::json::object arguments;

  /// The same call with one argument set, such as the offset of the next page.
  NextAction with(std::string_view argument, boost::json::value value) &&;
  /// The tool's name, and the arguments as JSON.
  std::string to_text() const;
  static void declare(Fields<NextAction>& fields);
};

struct Image {
  std::string mime_type;
  std::string bytes;
};

/// Plain text, one block each.
using TextBlocks = std::vector<std::string>;

/// Moves its arguments, where a braced list would copy them.
template <class... Block>
TextBlocks text_blocks(Block&&... block) {
  TextBlocks blocks;
  (blocks.emplace_back(std::forward<Block>(block)), ...);
  return blocks;
}

/// How much of each list and each string goes out, for an outcome that is too large and cannot shrink().
struct Clip {
  size_t items = SIZE_MAX;
  size_t string_bytes = SIZE_MAX;
  size_t text_bytes = SIZE_MAX;
};

/// The base of each tool's result, which also has these two:
///
///     static void declare(Fields<R>& fields);  // `structuredContent`, less `ok` and what is below
///     TextBlocks to_text() const;              // `content`, less what is below
///
/// One that comes in pages may have a third. It keeps about `share` of the page, and makes `next_action` from
/// `again`, which repeats the call. It is false where nothing more can go.
///
///     bool shrink(double share, NextAction again);
///
/// Clients show a model either the text or the fields, so each must be complete alone.
struct ToolResult {
  std::vector<std::string> warnings;
  std::optional<NextAction> next_action;
  std::optional<Image> image;
  /// For a long list: about how many bytes its JSON takes, so that the buffer need not grow.
  size_t size_hint = 0;
  std::optional<Clip> clip;
};

/// The result of any tool, for the code that only passes it on.
class AnyResult {
 public:
  template <std::derived_from<ToolResult> R>
  AnyResult(R result) : held_(new Held<R>(std::move(result))) {}

  const ToolResult* operator->() const { return &held_->base(); }
  ToolResult* operator->() { return &held_->base(); }
  /// Null for a result of another type.
  template <class R>
  const R* get_if() const {
    const auto* held = dynamic_cast<const Held<R>*>(held_.get());
    return held != nullptr ? &held->result : nullptr;
  }
  bool shrink(double share, NextAction again) { return held_->shrink(share, std::move(again)); }
  TextBlocks to_text() const { return held_->to_text(); }
  /// Only those that its type declares.
  void write_fields(FieldWriter& out) const { held_->write_fields(out); }

 private:
  struct Holder {
    virtual ~Holder() = default;
    virtual ToolResult& base() = 0;
    virtual bool shrink(double share, NextAction again) = 0;
    virtual TextBlocks to_text() const = 0;
    virtual void write_fields(FieldWriter& out) const = 0;
  };

  template <class R>
  struct Held final : Holder {
    explicit Held(R&& given) : result(std::move(given)) {}
    ToolResult& base() override { return result; }
    bool shrink([[maybe_unused]] double share, [[maybe_unused]] NextAction again) override {
      if constexpr (requires { result.shrink(share, again); }) return result.shrink(share, std::move(again));
      return false;
    }
    TextBlocks to_text() const override { return result.to_text(); }
    void write_fields(FieldWriter& out) const override { detail::write_members<R>(out, &result, R::declare); }

    R result;
  };

  std::unique_ptr<Holder> held_;
};

/// Where a request for a permission stands, for a call that fails because of it.
struct RequestState {
  bool is_pending = false;
  /// Empty where Cordon refused without asking anyone.
  std::string id;
  /// While it is pending: what the person runs to approve it, and the path that it asks for, if any.
  std::string approve_command;
  std::string path;
  /// What the person said with their no.
  std::string note;
};

/// Why a call was refused or went wrong.
struct Failure {
  /// Implicit, so that TRY and fail() work in a handler.
  Failure(Error cause) : error(std::move(cause)) {}

  /// Its message is the text form, so it says all that a model needs from the members below.
  Error error;
  /// Where the Gate turned the call away. If the client can elicit, the server asks the person for these
  /// permissions and repeats the call.
  std::optional<permissions::Missing> missing;
  std::optional<RequestState> request;
  /// What only one tool's failures have, such as the hunks of a patch that did not match. May be empty.
  WriteFields details;
  std::optional<NextAction> next_action;
  std::optional<Clip> clip;
};

template <class R = AnyResult>
using Outcome = std::expected<R, Failure>;

/// `structuredContent`, which is also what --json prints.
boost::json::object structured_content(const Outcome<>& outcome);

enum class JsonForm {
  /// `structuredContent` is already serialized, and only protocol::write_json() can use it.
  for_sending,
  for_reading,
  /// It is left out.
  content_only,
};

/// The CallToolResult. Bytes that are not UTF-8, in any string, become U+FFFD.
boost::json::object to_call_result(const Outcome<>& outcome, JsonForm form);

/// The members of `structuredContent`. It refers to `outcome`.
WriteFields fields_of_outcome(const Outcome<>& outcome);

/// The text blocks of `content`. An image goes before the last, which has the warnings and the next action.
TextBlocks text_of(const Outcome<>& outcome);

/// The names of the fields that any tool's result or failure may have, as field_names() gives them.
std::vector<std::string> common_field_names();

}  // namespace cordon::tools
