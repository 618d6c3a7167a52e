#include "git/log.h"

#include "base/text.h"
#include "git/revision.h"

namespace cordon::git {
namespace {

std::optional<Commit> take_commit(std::string_view& text) {
  Commit commit;
  for (std::string* field : {&commit.hash, &commit.short_hash, &commit.author_name, &commit.author_email,
                             &commit.author_date, &commit.subject}) {
    const auto value = take_until(text, '\0');
    if (!value) return std::nullopt;
    *field = shorten_field(*value);
  }
  return commit;
}

}  // namespace

std::string shorten_field(std::string_view field) {
  constexpr size_t limit = 1000;
  return std::string(utf8_prefix(field, limit)) + (field.size() > limit ? "..." : "");
}

Result<Log> read_log(const Repository& repository, const LogRequest& request) {
  const std::string range = TRY(parse_range(request.ref));
  Invocation invocation{.arguments = {"log", "-z", "--format=%H%x00%h%x00%aN%x00%aE%x00%aI%x00%s",
                                      fmt::format("--max-count={}", request.max_count + 1),
                                      fmt::format("--skip={}", request.skip), range}};
  invocation.paths = TRY(repository.select({&request.path, 1}));
  const auto output = repository.run(invocation);
  if (!output && range == "HEAD" && repository.has_no_commit()) return Log();
  if (!output) return std::unexpected(output.error());

  Log log;
  std::string_view text = output->text;
  while (std::ssize(log.commits) < request.max_count) {
    auto commit = take_commit(text);
    if (!commit) break;
    log.commits.push_back(std::move(*commit));
  }
  log.more = output->cut || !text.empty();
  if (log.more && log.commits.empty()) {
    return fail(Code::output_too_large,
                "The next commit's subject is longer than {} MiB. Pass it with `skip`.",
                max_git_output / mib);
  }
  return log;
}

}  // namespace cordon::git
