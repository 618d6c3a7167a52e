#include "requests.h"

#include <algorithm>

#include "base/io.h"
#include "base/text.h"
#include "policy/options.h"
#include "sandbox/proxy/formats/git.h"
#include "sandbox/proxy/formats/requests.h"

namespace cordon::proxy {
namespace {

constexpr size_t shown_body_bytes = 2 * kib;
/// For redirects, a connection that had gone stale, and a secret that has been renewed.
constexpr int max_attempts = 6;

/// Splits a whole URL, and leaves its path and query in `target`.
std::optional<Site> take_site(std::string& target) {
  const size_t start = target.find("://");
  const std::string scheme = to_lower(target.substr(0, start));
  if (start == std::string::npos || (scheme != "http" && scheme != "https")) return std::nullopt;
  const size_t end = std::min(target.find_first_of("/?#", start + 3), target.size());
  const std::string_view authority = std::string_view(target).substr(start + 3, end - start - 3);
  const bool is_tls = scheme == "https";
  auto destination = policy::parse_destination(authority.substr(authority.rfind('@') + 1),
                                               is_tls ? policy::https_port : policy::http_port);
  if (!destination) return std::nullopt;
  target = target.substr(end, target.find('#') - end);
  if (!target.starts_with('/')) target.insert(0, "/");
  return Site{std::move(*destination), is_tls};
}

/// The connection to a server, which the next request may use again.
struct Kept {
  Site site;
  Link link;
};

/// One request and its response.
class Exchange {
 public:
  Exchange(Proxy& proxy, Connection& connection, Stream& client, Request& request, Kept& kept)
      : proxy_(proxy),
        connection_(connection),
        client_(client),
        request_(request),
        kept_(kept),
        head_(request.reader.head()) {}

  /// Gives whether the client's connection can take another request.
  Task<bool> run(const std::optional<Site>& tunnel) {
    find_site(tunnel);
    verdict_ = co_await admit(proxy_, connection_, site_.destination);
    connection_.lift_limit();
    if (equals_ignoring_case(head_.get("expect"), "100-continue"))
      co_await client_.write("HTTP/1.1 100 Continue\r\n\r\n");
    head_.erase_hop_fields();
    if (verdict_ != policy::HostVerdict::inside) candidates_ = proxy_.credentials_for(site_.destination.host);
    if (verdict_ == policy::HostVerdict::downloads_only ||
        std::ranges::any_of(candidates_, [this](const Credential& one) { return is_for_site(one); }))
      co_await inspect();
    try {
      if (credential_) {
        const bool may_go = co_await authorize();
        if (!may_go) co_return false;
      }
      for (int attempt = 1; !is_answered_; ++attempt) co_await try_once(attempt < max_attempts);
    } catch (const Failure& failure) {
      note_use(failure.status == 403 ? "refused" : "error", "");
      throw;
    }
    co_return keeps_alive();
  }

 private:
  void find_site(const std::optional<Site>& tunnel) {
    const std::optional<Site> named = take_site(head_.target);
    if (!named && !(tunnel && head_.target.starts_with('/')))
      throw Failure(400, "this is a proxy, so give a whole http:// URL or use CONNECT");
    site_ = tunnel ? *tunnel : *named;
    const auto host = policy::parse_destination(head_.get("host"), site_.destination.port);
    if (tunnel &&
        (named.value_or(site_) != site_ || (host != site_.destination && !head_.get("host").empty())))
      throw Failure(
          421, fmt::format("this connection is for {}, and the request names another host", site_.url()));
    if (head_.method == "CONNECT") throw Failure(400, "CONNECT must be the first request of a connection");
  }

  bool is_for_site(const Credential& credential) const {
    return credential.is_plain != site_.is_tls && std::ranges::count(credential.hosts, site_.destination) > 0;
  }

  bool keeps_alive() const {
    return request_.reader.is_done() && request_.reader.keeps_alive() && !request_.reader.head().is_http_10;
  }

  std::optional<std::string_view> whole_body() const {
    return request_.reader.is_done() ? std::optional<std::string_view>(request_.body) : std::nullopt;
  }

  std::string repository_url() const { return site_.url() + purpose_.repository.value_or(""); }

  /// Finds out what the request does, and which credential it gets.
  Task<> inspect() {
    const Target target = or_fail(parse_target(head_.target), 400);
    while (!request_.reader.is_done() && request_.body.size() < max_push_bytes)
      co_await read_body(client_, request_.reader, request_.body, 400);
    purpose_ = purpose_of(head_, target, whole_body());
    if (purpose_.method.contains("TRACE") || purpose_.method.contains("TRACK"))
      throw Failure(403, "TRACE would give the request back.");
    if (purpose_.kind == Purpose::Kind::fetch && !proxy_.is_repository(repository_url()))
      purpose_.kind = Purpose::Kind::write;
    const auto fits = std::ranges::find_if(candidates_, [this](const Credential& one) {
      return is_for_site(one) && (one.only.empty() || matches_any(one.only, purpose_));
    });
    if (fits != candidates_.end()) credential_ = *fits;
    if (credential_ && purpose_.kind == Purpose::Kind::write && matches_any(credential_->reads, purpose_))
      purpose_.kind = Purpose::Kind::read;
    if (purpose_.rewritten_body) request_.body = std::move(*purpose_.rewritten_body);
    // A server would refuse a placeholder even for what is public.
    std::erase_if(head_.fields, [](const Head::Field& field) { return has_placeholder(field.value); });
    if (verdict_ == policy::HostVerdict::downloads_only && !only_reads()) {
      std::string message = fmt::format("this command may only download from {}.", site_.destination.host);
      co_await refuse_for_a_grant(proxy_, connection_, site_.destination, std::move(message));
    }
  }

  bool only_reads() const {
    return purpose_.kind == Purpose::Kind::read || purpose_.kind == Purpose::Kind::fetch;
  }

  /// False if the client has been answered instead.
  Task<bool> authorize() {
    co_await fetch_authorization(false);
    if (only_reads()) co_return true;
    if (purpose_.kind == Purpose::Kind::push) co_return co_await authorize_push();
    Question question{.kind = Question::Kind::may_act,
                      .actions = actions_of(purpose_, site_.url(), whole_body()),
                      .body = request_.body.substr(0, shown_body_bytes)};
    const auto refusal = co_await proxy_.seek_leave(connection_, question, client_);
    if (refusal) throw Failure(403, refusal->message);
    co_return true;
  }

  Task<bool> authorize_push() {
    const auto push = parse_push(request_.body);
    if (!push || !*push || purpose_.method != "POST" || !head_.get("content-encoding").empty())
      throw Failure(400, std::string(push ? "the push is cut short, or packed" : push.error()));
    // Before a large push, git sends an empty one.
    if ((*push)->updates.empty() && whole_body() == "0000" && proxy_.is_repository(repository_url()))
      co_return true;
    if ((*push)->updates.empty()) throw Failure(400, "the push names no ref");
    std::string remote = repository_url();
    if (remote.ends_with(".git")) remote.resize(remote.size() - 4);
    if (!proxy_.default_branch_of(remote)) co_await learn_default_branch(remote);
    Question question{.kind = Question::Kind::may_act,
                      .actions = actions_of(**push, remote, proxy_.default_branch_of(remote))};
    for (const Push::Update& update : (*push)->updates) details_ += " " + update.ref;
    const auto refusal = co_await proxy_.seek_leave(connection_, question, client_);
    if (!refusal) co_return true;
    note_use("refused", "");
    for (std::string dropped; !request_.reader.is_done(); dropped.clear())
      co_await read_body(client_, request_.reader, dropped, 400);
    const std::string answer =
        own_response(200, "application/x-git-receive-pack-result", push_rejection(**push, refusal->message));
    co_await client_.write(answer);
    co_return false;
  }

  /// Only the remote can say, since a command can change what the repository holds about it.
  Task<> learn_default_branch(const std::string& remote) {
    Link link = co_await dial(proxy_, connection_, site_.destination, carrying());
    Head head{.method = "GET", .target = head_.target.substr(0, head_.target.find('?'))};
    head.target.replace(head.target.rfind('/'), std::string::npos, "/info/refs?service=git-upload-pack");
    head.set("Host", site_.destination.text(site_.is_tls ? policy::https_port : policy::http_port));
    head.set("User-Agent", "git/cordon");
    head.set(authorization_.name, authorization_.value);
    connection_.limit_time(step_time);
    const std::string text = head.text();
    co_await link.stream->write(text);
    MessageReader response = co_await read_response(*link.stream, false);
    Parsed<std::string> branch = std::nullopt;
    for (std::string body; branch && !*branch && !response.is_done(); branch = parse_default_branch(body))
      co_await read_body(*link.stream, response, body, 502);
    if (response.head().status == 200 && branch && *branch) proxy_.note_default_branch(remote, **branch);
  }

  /// Gives whether it differs from the last.
  Task<bool> fetch_authorization(bool was_refused) {
    const auto secret = co_await proxy_.secret_of(connection_, *credential_, site_.destination, was_refused);
    if (!secret) {
      const std::string evidence =
          fmt::format("The credential {} is not available: {}.", credential_->name, secret.error().message);
      const std::string fix = "Ask the user to mend that, and " + proxy_.next_step_for(*credential_);
      co_await proxy_.refuse(connection_, 502, "CREDENTIAL_UNAVAILABLE", evidence, fix);
    }
    const std::string before = authorization_.value;
    authorization_ = authorization_for(*credential_, *secret, purpose_.repository.has_value());
    secret_forms_.insert(secret_forms_.end(), authorization_.forms.begin(), authorization_.forms.end());
    co_return authorization_.value != before;
  }

  Carrying carrying() const {
    // A credential must not be shown to the machine's own proxy.
    return site_.is_tls ? Carrying::tls : credential_ ? Carrying::anything : Carrying::plain_requests;
  }

  Task<> try_once(bool may_repeat) {
    const bool is_reused = kept_.link.stream && kept_.site == site_ &&
                           !(credential_ && kept_.link.proxy_headers) && kept_.link.stream->is_idle();
    if (!is_reused) kept_.link = co_await dial(proxy_, connection_, site_.destination, carrying());
    kept_.site = site_;
    Link link = std::move(kept_.link);
    Head head = head_;
    if (credential_) {
      head.erase("authorization range if-range");
      head.set(authorization_.name, authorization_.value);
    }
    if (!secret_forms_.empty())
      head.set("Accept-Encoding", head_.get("accept-encoding").contains("gzip") ? "gzip" : "identity");
    const std::string text = outgoing_head(std::move(head), request_, site_.destination, link, site_.is_tls);
    may_repeat = may_repeat && request_.reader.is_done();
    std::function<void(bool)> stop_sending = [this, &link](bool /*has_failed*/) {
      client_.interrupt();
      link.stream->interrupt();
    };
    bool is_stale = false;
    try {
      co_await link.stream->write(text);
      co_await alongside(receive(*link.stream, may_repeat),
                         send_rest(connection_, client_, request_, *link.stream), std::move(stop_sending));
    } catch (const Failure& failure) {
      // A server may close an idle connection just as a request sets out.
      is_stale = is_reused && may_repeat && !has_response_ && failure.status == 502 &&
                 (only_reads() || head_.method == "GET");
      client_.interrupt(false);
      if (!is_stale) throw;
    }
    client_.interrupt(false);
    link.stream->interrupt(false);
    if (is_answered_ && server_keeps_alive_) kept_.link = std::move(link);
  }

  Task<> receive(Stream& server, bool may_repeat) {
    has_response_ = false;
    MessageReader response = co_await read_response(server, head_.method == "HEAD");
    has_response_ = true;
    const int status = response.head().status;
    if (credential_ && status == 401 && may_repeat) {
      const bool is_renewed = co_await fetch_authorization(true);
      if (is_renewed) co_return;
    }
    note_use(status < 400 ? "ok" : "error", fmt::format("HTTP {}", status));
    if (may_repeat && status / 100 == 3 && follow(response.head().get("location"))) co_return;
    if (status == 200 && purpose_.repository &&
        response.head().get("content-type").starts_with("application/x-git-"))
      proxy_.note_repository(repository_url());
    co_await explain(status);
    co_await pass_response(server, response, client_, request_.reader.head(), keeps_alive(), secret_forms_);
    server_keeps_alive_ = response.keeps_alive() && request_.reader.is_done();
    is_answered_ = true;
  }

  /// Registries send downloads on to storage that serves anyone's files, so the command itself must not get
  /// to name what is fetched there.
  bool follow(std::string location) {
    const std::optional<Site> next = take_site(location);
    if (verdict_ != policy::HostVerdict::downloads_only || !next || !next->is_tls ||
        !policy::listed("GET HEAD", head_.method) ||
        policy::judge_host(connection_.admission().rules, next->destination) !=
            policy::HostVerdict::needs_grant ||
        location.find_first_of(" \t") != std::string::npos)
      return false;
    site_ = *next;
    head_.target = std::move(location);
    head_.erase("authorization cookie");
    credential_.reset();
    candidates_.clear();
    return true;
  }

  Task<> explain(int status) {
    if (credential_ && status == 401) {
      const std::string evidence =
          fmt::format("{} answered 401 to the credential {}.", site_.url(), credential_->name);
      const std::string fix = "It has expired, or is not valid there. Ask the user to renew it, and " +
                              proxy_.next_step_for(*credential_);
      co_await proxy_.tell(connection_, "CREDENTIAL_REJECTED", evidence, fix);
    } else if (!credential_ && !candidates_.empty() && (status == 401 || status == 403)) {
      const auto near =
          std::ranges::find_if(candidates_, [this](const Credential& one) { return is_for_site(one); });
      const Credential& unused = near != candidates_.end() ? *near : candidates_.front();
      const Site meant{unused.hosts.front(), !unused.is_plain};
      const std::string evidence = fmt::format("{} {}{} went without the credential {}.", head_.method,
                                               site_.url(), excerpt(purpose_.path), unused.name);
      const std::string fix = near != candidates_.end()
                                  ? "Its rules do not cover that request. Only the user can change them."
                                  : fmt::format("It is sent only to {}.", meant.url());
      co_await proxy_.tell(connection_, "CREDENTIAL_NOT_SENT", evidence, fix);
    } else if (verdict_ == policy::HostVerdict::downloads_only && status == 401) {
      const std::string evidence = fmt::format("{} wants a login, and Cordon has none for it.", site_.url());
      const std::string fix = "Ask the user to add one. `cordon doctor` gives them the command.";
      co_await proxy_.tell(connection_, "CREDENTIAL_MISSING", evidence, fix);
    }
  }

  void note_use(std::string outcome, std::string reason) {
    if (!credential_ || std::exchange(is_noted_, true)) return;
    for (const std::string& operation : purpose_.operations) details_ += " " + operation;
    proxy_.note_use(
        connection_,
        {credential_->name, fmt::format("{} {}{}{}", purpose_.method, site_.url(), purpose_.path, details_),
         std::move(outcome), std::move(reason)});
  }

  Proxy& proxy_;
  Connection& connection_;
  Stream& client_;
  Request& request_;
  Kept& kept_;
  Head head_;
  Site site_;
  policy::HostVerdict verdict_ = policy::HostVerdict::needs_grant;
  /// Those for the host, on any port.
  std::vector<Credential> candidates_;
  std::optional<Credential> credential_;
  Authorization authorization_;
  std::vector<std::string> secret_forms_;
  Purpose purpose_;
  /// For the log.
  std::string details_;
  bool is_noted_ = false;
  bool has_response_ = false;
  bool server_keeps_alive_ = false;
  bool is_answered_ = false;
};

}  // namespace

std::string Site::url() const {
  return (is_tls ? "https://" : "http://") +
         destination.text(is_tls ? policy::https_port : policy::http_port);
}

Task<> serve_requests(Proxy& proxy, Connection& connection, Stream& client, Request& first,
                      const std::optional<Site>& site) {
  Kept kept;
  for (bool goes_on = true; goes_on;) {
    {
      const auto exchange = std::make_unique<Exchange>(proxy, connection, client, first, kept);
      goes_on = co_await exchange->run(site);
    }
    first = Request();
    connection.lift_limit();
    const std::shared_ptr<void> place = kept.link.stream ? proxy.take_idle_place() : nullptr;
    if (!place) kept.link = Link();
    if (goes_on) goes_on = co_await read_head(client, first.reader, 400);
  }
}

}  // namespace cordon::proxy
