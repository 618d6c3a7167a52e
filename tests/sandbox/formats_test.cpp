#include <gmock/gmock.h>

#include "sandbox/proxy/formats/git.h"
#include "sandbox/proxy/formats/masking.h"
#include "sandbox/proxy/formats/requests.h"
#include "sandbox/proxy/secrets.h"

namespace cordon::proxy {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;

std::string pkt(const std::string& text) {
  return fmt::format("{:04x}{}", text.size() + 4, text);
}

std::string update_of(const std::string& ref, char old_digit = 'a', char new_digit = 'b') {
  return std::string(40, old_digit) + " " + std::string(40, new_digit) + " " + ref;
}

TEST(Http, AMessageEndsWhereItsFramingSays) {
  const std::string bytes =
      "POST /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\nConnection: x-hop\r\nX-Hop: 1\r\nA: b\r\n\r\n"
      "2;x=y\r\nhi\r\n0\r\nAuthorization: late\r\n\r\nGET /next";
  MessageReader reader(MessageReader::Kind::request);
  std::string body;
  size_t taken = reader.put(bytes, body).value();
  taken += reader.put(bytes.substr(taken), body).value();
  EXPECT_TRUE(reader.is_done());
  EXPECT_EQ(body, "hi");
  EXPECT_EQ(bytes.substr(taken), "GET /next");
  reader.head().erase_hop_fields();
  EXPECT_EQ(reader.head().text(), "POST /a HTTP/1.1\r\nA: b\r\n\r\n");
}

TEST(Http, WhatTwoParsersMightFrameDifferentlyIsMalformed) {
  for (const std::string& fields :
       {"Content-Length: 1\r\nContent-Length: 2"s, "Content-Length: 1\r\nTransfer-Encoding: chunked"s,
        "Transfer-Encoding: chunked\r\nContent-Length: 1"s, "Transfer-Encoding: gzip"s, "Content-Length: -1"s,
        "Content-Length : 1"s, "A: b\nC: d"s, "A: " + std::string(70'000, 'x')}) {
    std::string body;
    EXPECT_FALSE(
        MessageReader(MessageReader::Kind::request).put("POST / HTTP/1.1\r\n" + fields + "\r\n\r\n", body))
        << fields.substr(0, 60);
  }
}

TEST(Socks, TakesEachKindOfAddressAndOnlyConnect) {
  const auto destination = [](const std::string& address) {
    return parse_socks_request("\5\1\0"s + address + "\1\xbb").value().value().destination.text();
  };
  EXPECT_EQ(destination("\1\12\0\0\1"s), "10.0.0.1:443");
  EXPECT_EQ(destination("\3\11A.example"), "a.example:443");
  EXPECT_EQ(destination("\4" + std::string(15, '\0') + "\1"), "[::1]:443");
  EXPECT_FALSE(parse_socks_request("\5\3\0\1\12\0\0\1\1\xbb"s));
  EXPECT_FALSE(parse_socks_request("\5\1\0\3\3a\r\n\1\xbb"s));
}

TEST(Push, EveryRefAndOptionIsSeenBeforeThePack) {
  const std::string bytes = pkt("shallow " + std::string(40, 'c')) +
                            pkt(update_of("refs/heads/Main") + "\0 push-options"s) +
                            pkt(update_of("refs/tags/v1")) + pkt(update_of("refs/heads/old", 'a', '0')) +
                            pkt(update_of("refs/heads/new", '0')) + "0000" + pkt("ci.skip") + "0000";
  for (size_t size = 0; size < bytes.size(); ++size) EXPECT_FALSE(parse_push(bytes.substr(0, size)).value());
  const Push push = parse_push(bytes + "PACK").value().value();
  std::vector<std::string> told;
  for (const policy::RemoteAction& action : actions_of(push, "R", "refs/heads/main"))
    told.push_back(policy::describe(action));
  EXPECT_THAT(told, ElementsAre("push the DEFAULT branch Main to R", "FORCE-push the tag v1 to R",
                                "DELETE the branch old from R", "push the branch new to R",
                                "push with the option ci.skip to R"));
  EXPECT_TRUE(actions_of(push, "R", std::nullopt).at(3).is_default_branch);
}

TEST(Push, ARefThatAServerMightReadAsAnotherIsRefused) {
  for (const char* ref : {"HEAD", "main", "refs/heads/fix/../main", "refs/heads//main", "refs/heads/./main",
                          "refs/heads/a\nb", "refs/heads/*"})
    EXPECT_FALSE(parse_push(pkt(update_of(ref)) + "0000")) << ref;
  EXPECT_FALSE(parse_push(pkt("push-cert\0"s) + "0000"));
  EXPECT_FALSE(parse_push("0001" + pkt(update_of("refs/heads/a")) + "0000"));
}

TEST(RemoteAction, AnAnswerLastsNoWiderThanItSays) {
  using Kind = policy::RemoteAction::Kind;
  const auto to = [](Kind kind, const char* ref, const char* place = "R") {
    return policy::RemoteAction{kind, place, ref};
  };
  const auto covers = [](const policy::RemoteAction& asked, const policy::RemoteAction& next) {
    return policy::covers(policy::lasting_form(asked), next);
  };
  EXPECT_TRUE(covers(to(Kind::push, "refs/heads/fix/a"), to(Kind::push, "refs/heads/fix/b")));
  EXPECT_FALSE(covers(to(Kind::push, "refs/heads/fix/a"), to(Kind::push, "refs/heads/fix/a", "other")));
  EXPECT_FALSE(covers(to(Kind::push, "refs/heads/a"), to(Kind::push, "refs/heads/b")));
  EXPECT_FALSE(covers(to(Kind::push, "refs/tags/v/1"), to(Kind::push, "refs/tags/v/2")));
  EXPECT_TRUE(covers(to(Kind::force, "refs/heads/fix/a"), to(Kind::push, "refs/heads/fix/a")));
  EXPECT_FALSE(covers(to(Kind::force, "refs/heads/fix/a"), to(Kind::force, "refs/heads/fix/b")));
  EXPECT_FALSE(covers(to(Kind::force, "refs/heads/fix/a"), to(Kind::remove, "refs/heads/fix/a")));
  // A star in a path that a command sent is no pattern.
  EXPECT_FALSE(covers(to(Kind::request, "/*"), to(Kind::request, "/keys")));
}

TEST(SshRemote, EachSpellingGivesWhatGitHandsToSsh) {
  const auto text = [](const char* url) {
    return policy::parse_ssh_remote(url).transform(&policy::SshRemote::text).value_or("none");
  };
  EXPECT_EQ(text("git@A.example:acme/app.git"), "git@a.example:acme/app.git");
  EXPECT_EQ(text("ssh://a.example/~me/my%20app"), "a.example:~me/my app");
  EXPECT_EQ(text("git+ssh://git@[::1]:2222/app"), "ssh://git@[::1]:2222/app");
  for (const char* url : {"https://a.example/app", "./a:b", "ext::sh -c x", "-oProxyCommand=x:app",
                          "a.example:-app", "$(x)@a.example:app", "a.example:a'b", "app"})
    EXPECT_EQ(text(url), "none") << url;
}

TEST(GraphQl, OnlyADocumentOfQueriesReads) {
  for (const char* document :
       {"{a}", "query mutation { mutation }", "# mutation {a}\n{b(c: \"} mutation {\")}",
        "query($a: I = {b: 1}) {a} fragment F on T {b}"})
    EXPECT_THAT(find_mutations(document), Optional(IsEmpty())) << document;
  EXPECT_THAT(find_mutations("{a} mutation M @d { b: c(x: {y: 1}) @skip(if: true) { d } e }"),
              Optional(ElementsAre("c", "e")));
  for (const char* document : {"", "{a", "{a}}", "# x\rmutation {a}\n{b}", "{a(b: \"\"\" \\\"\"\" \"\"\")}",
                               "mutation { ... on M { a } }", "type A {a: B}", "\xEF\xBB\xBF{a}"})
    EXPECT_EQ(find_mutations(document), std::nullopt) << document;
}

TEST(Target, APathThatLeadsElsewhereIsRefused) {
  EXPECT_EQ(parse_target("//@scope%2fname?a=..").value().path, "/@scope/name");
  for (const char* target : {"a", "*", "/a/../b", "/a/%2E%2e/b", "/a/%252e%252e/b", "/a/..;x/b", "/a\\..\\b",
                             "/a/.", "/a%00", "/a#/b"})
    EXPECT_FALSE(parse_target(target)) << target;
}

TEST(Mask, HoldsBackOnlyWhatMayBeTheSecret) {
  Mask mask({"ghp_made-up"});
  std::vector<std::string> pieces{"data: 1\n\n", "a ghp_ma", "de-up b ghp_", "x ghp"};
  for (std::string& piece : pieces) mask.apply(piece, &piece == &pieces.back());
  EXPECT_THAT(pieces, ElementsAre("data: 1\n\n", "a ", "ghp_CordonP b ", "ghp_x ghp"));
  EXPECT_EQ(make_placeholder("my-own-password"), "CordonPlacehold");
}

TEST(Signing, TakesOnlyACommitOrATag) {
  const std::string id(40, 'a');
  EXPECT_TRUE(is_git_object("tree " + id + "\nparent " + id + "\nauthor A\ncommitter A\n\nText"));
  EXPECT_TRUE(is_git_object("object " + id + "\ntype commit\ntag v1\ntagger A\n\n"));
  for (const std::string& text : {"certificate version 0.1\npusher A\n\n"s, "tree " + id + "\n\nI owe you",
                                  "\ntree " + id + "\nauthor A\ncommitter A\n\n"})
    EXPECT_FALSE(is_git_object(text)) << text;
}

TEST(StoredCredentials, AMistakeIsRefusedByName) {
  const auto problem = [](const std::string& fields) {
    const auto read = parse_credentials(
        R"({"version": 1, "credentials": [{"name": "a", "hosts": ["a.example"], )" + fields + "}]}");
    return read ? "" : read.error().message;
  };
  EXPECT_EQ(problem(R"("from": "git", "only": ["GET /a"])"), "");
  EXPECT_THAT(problem(R"("from": "git", "onyl": ["GET /a"])"), HasSubstr("onyl"));
  EXPECT_THAT(problem(R"("from": "ghp_made-up")"),
              testing::AllOf(HasSubstr("a source is"), testing::Not(HasSubstr("made-up"))));
  EXPECT_THAT(problem(R"("from": "git", "header": "A: {}\r\nB: c")"), HasSubstr("header"));
  EXPECT_THAT(problem(R"("from": "git", "without_tls": true)"), HasSubstr("loopback"));
}

}  // namespace
}  // namespace cordon::proxy
