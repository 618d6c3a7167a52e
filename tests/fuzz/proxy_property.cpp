#include <optional>
#include <string>

#include "base/text.h"
#include "commands/cell/mirror_settings.h"
#include "commands/layers/network/dns.h"
#include "property.h"
#include "sandbox/proxy/formats/git.h"
#include "sandbox/proxy/formats/masking.h"
#include "sandbox/proxy/formats/requests.h"
#include "sandbox/proxy/secrets.h"
#include "targets.h"

namespace cordon::fuzz {
namespace {

using proxy::MessageReader;

/// A handshake is complete at exactly the size that it reports, whatever follows it.
template <class Parse>
auto parse_handshake(std::string_view bytes, Parse parse) {
  auto parsed = parse(bytes).value_or(std::nullopt);
  if (!parsed) return parsed;
  require(parsed->size <= bytes.size(), "a handshake lies within its bytes");
  const auto exact = parse(bytes.substr(0, parsed->size)).value_or(std::nullopt);
  require(exact && exact->size == parsed->size, "what follows a handshake is not needed");
  for (const size_t size : {size_t{1}, parsed->size / 2, parsed->size - 1}) {
    const auto early = parse(bytes.substr(0, size));
    require(early && !*early, "the start of a handshake asks for more", bytes.substr(0, size));
  }
  return parsed;
}

struct HttpMessage {
  proxy::Head head;
  std::string body;
};

std::optional<HttpMessage> read_http(MessageReader::Kind kind, const std::vector<std::string_view>& pieces) {
  MessageReader reader(kind);
  std::string pending;
  std::string body;
  for (const std::string_view piece : pieces) {
    pending += piece;
    // The first stops after the head.
    for (int turn = 0; turn < 2; ++turn) {
      const auto taken = reader.put(pending, body);
      if (!taken) return std::nullopt;
      pending.erase(0, *taken);
    }
  }
  return reader.is_done() ? std::optional(HttpMessage{reader.head(), body}) : std::nullopt;
}

std::optional<HttpMessage> check_forwarding(MessageReader::Kind kind, std::string_view input) {
  auto message = read_http(kind, {input});
  if (!message) return message;
  if (const auto in_pieces = read_http(kind, pieces_of(input)))
    require_same(in_pieces->head.text() + in_pieces->body, message->head.text() + message->body,
                 "pieces read as the whole does");
  proxy::Head head = message->head;
  head.erase_hop_fields();
  head.set("Content-Length", std::to_string(message->body.size()));
  const std::string text = head.text();
  require(split(text, '\n').size() == head.fields.size() + 3 &&
              split(text, '\r').size() == head.fields.size() + 3,
          "no field holds a line's end", text);
  const auto again = read_http(kind, {text + message->body});
  require(again && again->body == message->body && again->head.text() == text,
          "what is sent on reads the same", text);
  return message;
}

void check_purpose(const HttpMessage& request) {
  const auto target = proxy::parse_target(request.head.target);
  if (!target) return;
  require(!(target->path + "/").contains("/../") && !target->path.contains("//"), "a path is plain",
          target->path);
  const proxy::Purpose purpose = proxy::purpose_of(request.head, *target, request.body);
  if (purpose.kind == proxy::Purpose::Kind::read)
    require(request.head.method != "PUT" && request.head.method != "DELETE" && request.head.method != "PATCH",
            "no write is a read");
  require(!proxy::actions_of(purpose, "https://a.example", request.body).empty(),
          "a write has something to ask for");
  if (!purpose.rewritten_body) return;
  const proxy::Purpose again = proxy::purpose_of(request.head, *target, *purpose.rewritten_body);
  // A number that is too large is written as one that does not parse everywhere.
  require(again.kind != proxy::Purpose::Kind::read || purpose.kind == again.kind,
          "rewriting makes no read of a write");
}

void check_push(std::string_view input) {
  const auto push = proxy::parse_push(input).value_or(std::nullopt);
  if (!push) return;
  const auto longer = proxy::parse_push(std::string(input) + "0000").value_or(std::nullopt);
  require(longer && longer->updates.size() == push->updates.size(), "what follows the commands adds no ref");
  for (const policy::RemoteAction& action : proxy::actions_of(*push, "remote", "refs/heads/main")) {
    const policy::RemoteAction lasting = policy::lasting_form(action);
    require(policy::covers(lasting, action), "an answer covers what it was given for", action.item);
    policy::RemoteAction to_default = action;
    to_default.is_default_branch = true;
    require(action.is_default_branch || !policy::covers(lasting, to_default), "and never the default branch",
            action.item);
  }
  require(!push->wants_report || proxy::push_rejection(*push, "no").ends_with("0000"),
          "a rejection is whole");
}

void check_mask(std::string_view input) {
  const std::string secret(take_field(input));
  // The placeholder itself may hold a secret that is made of its letters.
  if (secret.size() < 8 || !secret.contains('!')) return;
  proxy::Mask mask({secret});
  std::string passed;
  for (const std::string_view part : pieces_of(input)) {
    std::string piece(part);
    mask.apply(piece, false);
    passed += piece;
  }
  std::string rest;
  mask.apply(rest, true);
  passed += rest;
  require(passed.size() == input.size() && (input.contains(secret) || passed == input),
          "a mask changes only the secret");
  require(!passed.contains(secret) || secret.find_first_of("0123456789_-CordnPlaceh") != std::string::npos,
          "the secret is gone", passed);
}

void check_gunzip(std::string_view input) {
  proxy::Gunzip gunzip;
  size_t total = 0;
  for (std::string_view piece : pieces_of(input)) {
    for (auto plain = gunzip.unpack(piece); plain && !plain->empty() && total < (1U << 24);
         plain = gunzip.unpack(piece)) {
      require(plain->size() <= (1U << 16), "a bomb comes out in bounded pieces");
      total += plain->size();
    }
  }
}

void check_stored(std::string_view input) {
  if (const auto credentials = proxy::parse_credentials(input))
    require(proxy::parse_credentials(proxy::credentials_text(*credentials)) == *credentials,
            "credentials are stored as they were read");
  const std::string key(take_field(input));
  if (const auto secret = proxy::pick_secret(input, key)) require_printable(*secret);
  for (const cell::RegistryFile& file : cell::registry_files) {
    const auto settings = cell::mirror_settings(input, file.format);
    for (const cell::Mirror& mirror : settings.value_or(cell::MirrorSettings()).mirrors)
      require(policy::parse_host(mirror.place.host) == mirror.place.host, "a mirror has a host",
              mirror.place.host);
  }
}

}  // namespace

/// The input is what a command sends to the proxy or asks of DNS, what a server answers, or a user's file.
void check_proxy(std::string_view input) {
  const auto greeting = parse_handshake(input, proxy::parse_socks_greeting);
  const auto socks = parse_handshake(input.substr(greeting ? greeting->size : 0), proxy::parse_socks_request);
  require(!socks || policy::parse_host(socks->destination.host) == socks->destination.host,
          "a host has its one spelling");
  if (input.size() > 1 && proxy::may_be_tls(input)) {
    const std::string name = proxy::parse_server_name(input).value_or(std::nullopt).value_or("");
    require(name.empty() || policy::parse_host(name) == name, "a server's name is a host", name);
  }
  if (const auto request = check_forwarding(MessageReader::Kind::request, input)) check_purpose(*request);
  check_forwarding(MessageReader::Kind::response, input);
  if (const auto mutations = proxy::find_mutations(input); mutations && mutations->empty())
    require(proxy::find_mutations(std::string(input) + "\nmutation{x}") == std::vector<std::string>{"x"},
            "no query hides a mutation");
  check_push(input);
  std::ignore = proxy::parse_default_branch(input);
  require(!proxy::is_git_object(input) || input.starts_with("tree ") || input.starts_with("object "),
          "only objects are signed");
  if (const auto remote = policy::parse_ssh_remote(input))
    require(policy::parse_ssh_remote(remote->text()).has_value() || remote->path.contains('%') ||
                remote->path.contains(':') || remote->path.starts_with("//"),
            "a remote's text is one", remote->text());
  if (const auto query = network::parse_name_query(input))
    require(network::answer_name_query(*query, policy::Address()).size() <= input.size() + 16,
            "an answer is little larger than its query");
  check_mask(input);
  check_gunzip(input);
  check_stored(input);
}

}  // namespace cordon::fuzz
