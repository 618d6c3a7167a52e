#include "setup/clients/record.h"

#include <algorithm>

#include <boost/describe/class.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/value_from.hpp>
#include <boost/json/value_to.hpp>

#include "base/crypto.h"
#include "setup/clients/config_text.h"

namespace cordon::setup {

BOOST_DESCRIBE_STRUCT(Trace, (), (created, sha256, start, length, replaced))
BOOST_DESCRIBE_STRUCT(Entry, (), (file, keys, is_hook, value, found_keys))
BOOST_DESCRIBE_STRUCT(Installation, (), (client, workspace, entries, traces))
BOOST_DESCRIBE_STRUCT(Rule, (), (id, text, workspace))
BOOST_DESCRIBE_STRUCT(Skill, (), (name, description, digest, workspace))
BOOST_DESCRIBE_STRUCT(Registration, (), (is_private))
BOOST_DESCRIBE_STRUCT(Wishes, (), (workspaces, rules, skills))
BOOST_DESCRIBE_STRUCT(Revision, (), (number, time, summary, before))
BOOST_DESCRIBE_STRUCT(Section, (), (written, trace, found_markers))
BOOST_DESCRIBE_STRUCT(Copy, (), (digest, files, is_left))
BOOST_DESCRIBE_STRUCT(Record, (),
                      (installations, wishes, last_revision, revisions, guidance, sections, copies,
                       private_files, folders, identities))

namespace {

constexpr int64_t record_version = 1;

}  // namespace

std::string stored_form(const Record& record) {
  boost::json::object stored{{"version", record_version}};
  stored["record"] = boost::json::value_from(record);
  return pretty_json(stored);
}

Result<Record> read_record(std::string_view text) {
  try {
    // A folder's name is any bytes.
    const boost::json::value stored = boost::json::parse(text, {}, {.allow_invalid_utf8 = true});
    if (const int64_t version = stored.at("version").as_int64(); version > record_version) {
      return fail(Code::internal_error,
                  "has format version {}, and this Cordon reads up to {}. Upgrade Cordon.", version,
                  record_version);
    }
    return boost::json::value_to<Record>(stored.at("record"));
  } catch (const std::exception&) {
    return fail(Code::internal_error,
                "is damaged. Restore it, or move it away to start anew. What Cordon wrote before then counts "
                "as edited.");
  }
}

std::optional<std::string> trace_back(const Trace& trace, std::string_view bytes) {
  const std::optional<std::string> replaced = from_base64(trace.replaced);
  if (!replaced || trace.start > bytes.size() || sha256_hex(bytes) != trace.sha256) return std::nullopt;
  return std::string(bytes).replace(trace.start, trace.length, *replaced);
}

Trace trace_on(const std::optional<Trace>& earlier, const std::optional<std::string>& before,
               std::string_view after) {
  const bool created = !before || (earlier && earlier->created);
  const std::optional<std::string> found =
      earlier && before ? trace_back(*earlier, *before) : before.value_or("");
  if (!found) return {.created = created};
  std::string_view old = *found;
  const auto start = static_cast<size_t>(std::ranges::mismatch(old, after).in1 - old.begin());
  std::string_view fresh = after.substr(start);
  for (old.remove_prefix(start); !old.empty() && fresh.ends_with(old.back()); old.remove_suffix(1))
    fresh.remove_suffix(1);
  return {created, sha256_hex(after), start, fresh.size(), to_base64(old)};
}

}  // namespace cordon::setup
