#include "audit/log.h"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/log.h"
#include "base/text.h"
#include "protocol/json_writer.h"

namespace cordon::audit {
namespace {

template <class Duration>
int64_t in_milliseconds(Duration duration) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(duration).count();
}

std::string time_with_milliseconds() {
  const int64_t now = in_milliseconds(std::chrono::system_clock::now().time_since_epoch());
  std::string text = format_time(now / 1000);
  return text.insert(text.size() - 1, fmt::format(".{:03}", now % 1000));
}

boost::json::value text_or_null(std::string_view text) {
  if (text.empty()) return nullptr;
  return boost::json::string(to_valid_utf8(text));
}

}  // namespace

Ending ending_of(const Error* error, std::string result_digest) {
  if (error == nullptr) return {"ok", "", std::move(result_digest)};
  const CodeInfo& code = describe(error->code);
  const bool is_refusal = code.category == "permission" || code.category == "security";
  return {is_refusal ? "refused" : "error", std::string(code.name), std::move(result_digest)};
}

Log::Log(const std::string& path) : path_(path), stream_(random_hex(16)), file_(path) {}

Result<> Log::open() {
  const std::scoped_lock lock(mutex_);
  const auto opened = file_.open();
  if (opened) return {};
  return fail(Code::invalid_argument, "Cannot use the audit log {}: {}.", path_, opened.error().message);
}

Result<std::shared_ptr<Entry>> Log::start(Subject subject, const boost::json::object& arguments) {
  const auto call = write(subject, 0, {{"arguments_sha256", protocol::canonical_digest(arguments)}});
  if (call) return std::make_shared<Entry>(shared_from_this(), std::move(subject), *call);
  return fail(Code::runtime_dir_unwritable,
              "Nothing ran, because the call cannot be recorded in the audit log: {}. Tell the user.",
              call.error().message);
}

Result<uint64_t> Log::write(const Subject& subject, uint64_t call, const boost::json::object& fields) {
  const std::scoped_lock lock(mutex_);
  // A record that is lost keeps its number, so the gap shows.
  const uint64_t sequence = ++sequence_;
  boost::json::object record{{"audit", format_version},
                             {"time", time_with_milliseconds()},
                             {"stream", stream_},
                             {"sequence", sequence},
                             {"event", call == 0 ? "start" : "end"},
                             {"call", call == 0 ? sequence : call},
                             {"tool", subject.tool},
                             {"caller", text_or_null(subject.caller)},
                             {"source", subject.from_command ? "command" : "client"},
                             {"resumed", subject.resumed}};
  for (const auto& field : fields) record[field.key()] = field.value();
  const auto appended = file_.append(boost::json::serialize(record));
  if (appended) return sequence;
  log::error("the audit log {} lost a record: {}", path_, appended.error().message);
  return std::unexpected(appended.error());
}

Entry::Entry(std::shared_ptr<Log> log, Subject subject, uint64_t call)
    : log_(std::move(log)), subject_(std::move(subject)), call_(call) {}

Entry::~Entry() {
  end({.outcome = "abandoned"});
}

void Entry::end(const Ending& ending) {
  if (ended_.test_and_set()) return;
  std::ignore = log_->write(subject_, call_,
                            {{"outcome", ending.outcome},
                             {"error_code", text_or_null(ending.error_code)},
                             {"result_sha256", text_or_null(ending.result_digest)},
                             {"duration_ms", in_milliseconds(std::chrono::steady_clock::now() - started_)}});
}

}  // namespace cordon::audit
