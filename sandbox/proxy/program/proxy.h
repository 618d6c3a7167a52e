// What all connections share, and how one asks the daemon or the monitor.

#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/thread_pool.h"
#include "connection.h"
#include "monitor.h"
#include "sandbox/proxy/secrets.h"
#include "tls.h"

namespace cordon::proxy {

class Proxy {
 public:
  Proxy(Plan plan, Fd daemon, Fd monitor)
      : plan_(std::move(plan)), daemon_(std::move(daemon)), monitor_(std::move(monitor)) {}

  int daemon() const { return daemon_.get(); }
  const Variables& variables() const { return plan_.account.variables; }
  Tls& tls() { return tls_; }
  ThreadPool& look_ups() { return look_ups_; }

  /// `client` goes along unless it is -1. A wait for the person or for their programs has no time limit here.
  Task<Result<sandbox::Packet>> ask_daemon(Connection& connection, Question& question, int client = -1);
  /// The reply's channel is left in `channel`.
  Task<Result<sandbox::Packet>> ask_monitor(Connection& connection, const Errand& errand, Fd& channel);

  /// Puts a diagnostic in the command's result.
  Task<> tell(Connection& connection, std::string_view code, std::string_view evidence, std::string_view fix);
  /// The same, and then fails with that status and those words.
  Task<> refuse(Connection& connection, int status, std::string_view code, std::string_view evidence,
                std::string_view fix);
  /// Nothing if the person allows the actions. Otherwise why not, in words for the client.
  Task<std::optional<Error>> seek_leave(Connection& connection, Question& question, Stream& client);
  void note_use(const Connection& connection, Use use) const;

  /// In the order in which they are tried. It follows the user's changes.
  std::vector<Credential> credentials_for(const std::string& host);
  /// From a cache, unless that is older than suits the source, or than a moment where it `was_refused`.
  Task<Result<Secret>> secret_of(Connection& connection, const Credential& credential,
                                 const Destination& host, bool was_refused = false);

  /// URLs at which a server has answered as a Git repository.
  void note_repository(std::string url);
  bool is_repository(const std::string& url) const { return repositories_.contains(url); }

  /// What the user does once they have mended it, as the end of a sentence.
  std::string next_step_for(const Credential& credential) const;

  std::optional<std::string> default_branch_of(const std::string& remote) const;
  void note_default_branch(const std::string& remote, std::string ref);

  /// Lets a connection to a server stay open between requests, for as long as this is held. Null where too
  /// many do, since each takes about 30 KB.
  std::shared_ptr<void> take_idle_place() const {
    constexpr long max_idle_links = 128;
    return idle_places_.use_count() > max_idle_links ? nullptr : idle_places_;
  }

 private:
  struct Fetch {
    /// Readable once the monitor has answered, and from then on, since its end then closes.
    Fd reply;
    std::optional<Result<Secret>> secret;
    Clock::time_point time;
  };

  const Plan plan_;
  const Fd daemon_;
  const Fd monitor_;
  Tls tls_;
  ThreadPool look_ups_{{.max_threads = 32}};

  std::optional<std::string> stamp_;
  std::vector<Credential> credentials_;
  std::map<std::string, std::shared_ptr<Fetch>> secrets_;
  std::set<std::string> repositories_;
  std::map<std::string, std::pair<std::string, Clock::time_point>> default_branches_;
  const std::shared_ptr<bool> idle_places_ = std::make_shared<bool>();
};

}  // namespace cordon::proxy
