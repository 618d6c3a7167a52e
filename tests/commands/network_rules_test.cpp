#include <gmock/gmock.h>

#include "commands/layers/network/notices.h"
#include "commands/layers/network/options.h"
#include "commands/layers/network/proxy_variables.h"
#include "policy/egress.h"
#include "sandbox/proxy/proxy_choice.h"
#include "sandbox/proxy/upstream.h"

// Pure functions only: nothing here is resolved or connected to.
namespace cordon::network {
namespace {

using policy::AddressKind;
using policy::HostVerdict;
using proxy::upstream_for;
using Hosts = std::vector<std::string>;

policy::Address address(std::string_view text) {
  return policy::parse_address(text).value();
}

TEST(Addresses, EverySpellingOfAHostBecomesOne) {
  for (const char* text : {"127.0.0.1", "127.1", "2130706433", "0x7F000001", "0177.0.0.1", "127.0.0.1.",
                           "::ffff:127.0.0.1", "[::FFFF:7f00:1]"}) {
    EXPECT_EQ(policy::parse_host(text), "127.0.0.1") << text;
  }
  EXPECT_EQ(policy::parse_host("[2001:DB8:0:0::01]"), "2001:db8::1");
  EXPECT_EQ(policy::parse_host("Cafe.Example."), "cafe.example");
  for (const char* bad : {"127.0.0.1 x", "1.2.3.4.5", "256.1.1.1", "08.1.1.1", "4294967296", "a.0x1", "a..",
                          "fe80::1%eth0", "a\r\nb", "%6cocalhost", "*.example.com", "b\xc3\xbc.example"}) {
    EXPECT_FALSE(policy::parse_host(bad)) << bad;
  }
  EXPECT_FALSE(policy::parse_host(std::string("a\0.example.com", 14)));
}

TEST(Addresses, EachHasItsKind) {
  const std::vector own{address("93.1.1.1"), address("10.0.0.7"), address("127.0.0.1")};
  const std::vector<std::pair<AddressKind, Hosts>> cases{
      {AddressKind::public_internet,
       {"1.0.0.1", "172.15.255.255", "172.32.0.0", "100.128.0.0", "223.255.255.255", "2600::1",
        "64:ff9b::1.0.0.1", "2002:100:1::"}},
      {AddressKind::loopback, {"127.0.0.1", "127.255.0.9", "::1"}},
      {AddressKind::own, {"93.1.1.1", "::ffff:93.1.1.1", "10.0.0.7"}},
      {AddressKind::private_network,
       {"10.0.0.8", "172.16.0.0", "172.31.255.255", "192.168.1.1", "100.64.0.1", "fd12::1"}},
      {AddressKind::special,
       {"0.0.0.0", "169.254.1.1", "224.0.0.1", "255.255.255.255", "192.0.2.1", "::", "::127.0.0.1", "fe80::1",
        "fec0::1", "ff02::1", "2001::1", "64:ff9b::127.0.0.1", "64:ff9b::93.1.1.1", "64:ff9b:1::1.0.0.1",
        "2002:a00:1::", "::ffff:0:10.0.0.1", "100.100.100.200", "fd00:ec2::1"}}};
  for (const auto& [kind, texts] : cases) {
    for (const std::string& text : texts)
      EXPECT_EQ(policy::classify_address(address(text), own), kind) << text;
  }
}

TEST(Egress, AHostMustPassBothTheGrantAndTheOperator) {
  EXPECT_EQ(policy::judge_host({true}, {"a.example", 443}), HostVerdict::allowed);
  EXPECT_EQ(policy::judge_host({false}, {"a.example", 443}), HostVerdict::needs_grant);
  EXPECT_EQ(policy::judge_host({true, Hosts{}}, {"a.example", 443}), HostVerdict::needs_grant);
  EXPECT_EQ(policy::judge_host({false, {}, {"a.example"}}, {"a.example", 443}), HostVerdict::needs_grant);
  const policy::EgressRules both{true, Hosts{"a.example", "b.test"}, {"*.example"}};
  EXPECT_EQ(policy::judge_host(both, {"a.example", 443}), HostVerdict::allowed);
  EXPECT_EQ(policy::judge_host(both, {"c.example", 443}), HostVerdict::needs_grant);
  EXPECT_EQ(policy::judge_host(both, {"b.test", 443}), HostVerdict::needs_operator);
  EXPECT_EQ(policy::judge_host({true, {}, {"*", "10.0.0.1"}}, {"b.test", 443}), HostVerdict::allowed);
}

TEST(Egress, OnlyTheOperatorOpensWhatIsNotPublic) {
  EXPECT_EQ(policy::judge_host({true, Hosts{"10.0.0.1"}, {"*"}}, {"10.0.0.1", 443}),
            HostVerdict::needs_operator);
  EXPECT_EQ(policy::judge_host({true, {}, {"10.0.0.1"}}, {"10.0.0.1", 443}), HostVerdict::allowed);
  EXPECT_EQ(policy::judge_host({true, Hosts{"127.0.0.2"}}, {"127.0.0.2", 443}), HostVerdict::inside);

  const auto reaches = [](const Hosts& named, const char* text) {
    return policy::allows_address({true, Hosts{"a.example"}, named}, {"a.example", 443}, address(text),
                                  policy::classify_address(address(text), std::vector{address("10.0.0.7")}));
  };
  EXPECT_TRUE(reaches({}, "1.0.0.1"));
  EXPECT_FALSE(reaches({}, "10.0.0.1"));
  EXPECT_FALSE(reaches({"*", "*.example"}, "10.0.0.1"));
  EXPECT_TRUE(reaches({"a.example"}, "10.0.0.1"));
  for (const char* text : {"127.0.0.1", "10.0.0.7", "169.254.1.1"}) {
    EXPECT_FALSE(reaches({"a.example"}, text)) << text;
    EXPECT_TRUE(reaches({"a.example", text}, text)) << text;
  }
}

TEST(Egress, WhatTheUserNamedMayBePrivateOnThatPortAlone) {
  policy::EgressRules rules{.has_network = true,
                            .users_own = {{"a.example", 8443}, {"localhost", 4873}, {"10.0.0.1", 443}}};
  EXPECT_EQ(policy::judge_host(rules, {"localhost", 4873}), HostVerdict::allowed);
  EXPECT_EQ(policy::judge_host(rules, {"localhost", 22}), HostVerdict::inside);
  EXPECT_EQ(policy::judge_host(rules, {"10.0.0.1", 443}), HostVerdict::allowed);
  EXPECT_EQ(policy::judge_host(rules, {"10.0.0.1", 22}), HostVerdict::needs_operator);
  const auto reaches = [&](uint16_t port, const char* text) {
    return policy::allows_address(rules, {"a.example", port}, address(text),
                                  policy::classify_address(address(text)));
  };
  EXPECT_TRUE(reaches(8443, "10.0.0.2"));
  EXPECT_FALSE(reaches(443, "10.0.0.2"));
  EXPECT_FALSE(reaches(8443, "169.254.1.1"));

  rules.has_network = false;
  EXPECT_EQ(policy::judge_host(rules, {"a.example", 8443}), HostVerdict::needs_grant);
  rules.registries = rules.users_own;
  EXPECT_EQ(policy::judge_host(rules, {"a.example", 8443}), HostVerdict::downloads_only);
  rules.operator_hosts = {"b.example"};
  EXPECT_EQ(policy::judge_host(rules, {"a.example", 8443}), HostVerdict::needs_operator);
}

TEST(Upstream, FollowsTheSchemeAndDecodesCredentials) {
  const Variables daemon{{"HTTPS_PROXY", "http://me:p%40ss@secure.example:3128/"}, {"all_proxy", "[::1]:81"}};
  const proxy::Upstream secure = upstream_for(daemon, {"a.example", 443}, true).value().value();
  EXPECT_EQ(secure.address.text(), "secure.example:3128");
  EXPECT_EQ(secure.headers, "Proxy-Authorization: Basic bWU6cEBzcw==\r\n");
  EXPECT_EQ(upstream_for(daemon, {"a.example", 80}, false).value().value().address.text(), "[::1]:81");
  EXPECT_EQ(shareable_proxy_variables(daemon), (Variables{{"all_proxy", "[::1]:81"}}));

  const auto unusable = upstream_for({{"all_proxy", "socks5://me:hush@p.example"}}, {"a.example", 1}, true);
  ASSERT_FALSE(unusable);
  EXPECT_THAT(unusable.error().message, testing::Not(testing::HasSubstr("hush")));
}

TEST(Upstream, NoProxyExemptsDomainsAddressesAndRanges) {
  const Variables daemon{
      {"all_proxy", "p.example:1"},
      {"NO_PROXY", "A.example, .b.example *.c.example,,d.example:8080,10.0.0.0/8,fd00::1"}};
  const auto is_direct = [&](const char* host, uint16_t port = 443) {
    return !upstream_for(daemon, {host, port}, true).value();
  };
  for (const char* host : {"a.example", "x.a.example", "b.example", "x.c.example", "10.9.9.9", "fd00::1"})
    EXPECT_TRUE(is_direct(host)) << host;
  for (const char* host : {"xa.example", "d.example", "11.0.0.1", "fd00::2"})
    EXPECT_FALSE(is_direct(host)) << host;
  EXPECT_TRUE(is_direct("d.example", 8080));
}

TEST(Upstream, ThisMachineIsNeverAskedForThroughAProxy) {
  const Variables daemon{
      {"http_proxy", "p.example:1"}, {"ALL_PROXY", "socks5h://s.example"}, {"no_proxy", "b.example:443"}};
  for (const std::string host : {"0.0.0.0", "0", "[::]", "127.9.0.1", "0x7f000001", "[::ffff:127.0.0.1]",
                                 "[0:0::1]", "LocalHost.", "llm.localhost"}) {
    for (const std::string& url : {"http://" + host + ":11434/v1", "HTTPS://" + host + "?a=b"})
      EXPECT_EQ(proxy::proxy_for_url(daemon, url), "") << url;
    EXPECT_FALSE(upstream_for(daemon, policy::parse_destination(host, 80).value(), false).value()) << host;
  }
  for (const char* url :
       {"http://127.a.example/v1", "http://localhost.example", "http://b.example", "http://my_llm:1"})
    EXPECT_EQ(proxy::proxy_for_url(daemon, url), "p.example:1") << url;
  EXPECT_EQ(proxy::proxy_for_url(daemon, "https://a.example/v1"), "socks5h://s.example");
  EXPECT_EQ(proxy::proxy_for_url(daemon, "https://b.example/v1"), "");
}

TEST(NetworkOptions, AreCheckedAndNormalized) {
  const Options options =
      read_options({.allow_hosts = {"A.example.", "*"}, .publish = {"3000", "3000", "81:80"}}).value();
  EXPECT_EQ(options.hosts, (Hosts{"a.example", "*"}));
  EXPECT_EQ(options.publish, (std::vector<PortPair>{{3000, 3000}, {81, 80}}));
  for (const char* bad : {"", "0", "65536", "-1", "x", "1:", "1:2:3", "8765", "8765:1", "5:9", "9:6"}) {
    const auto read = read_options({.publish = {"5:6"}, .forward = {bad}});
    ASSERT_FALSE(read) << bad;
    EXPECT_EQ(read.error().code, Code::invalid_argument);
  }
  EXPECT_FALSE(read_options({.allow_hosts = {"https://a.example"}}));
}

TEST(BlockedHosts, AreReportedOnceAndBounded) {
  Notices blocked(Hosts{"had.example"});
  for (int i = 0; i < 100; ++i) blocked.add_host(fmt::format("h{}.example", i));
  const auto findings = blocked.take();
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_THAT(findings[0].hosts, testing::AllOf(testing::SizeIs(17), testing::Contains("had.example")));
  blocked.add_host("h0.example");
  EXPECT_THAT(blocked.take(), testing::IsEmpty());
}

}  // namespace
}  // namespace cordon::network
