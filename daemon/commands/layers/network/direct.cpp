#include "commands/layers/network/direct.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <ranges>
#include <system_error>

#include "commands/layers/network/dns.h"
#include "sandbox/proxy/sockets.h"

namespace cordon::network {
namespace {

constexpr uint16_t dns_port = 53;
/// They get the addresses from 127.64.0.1 on.
constexpr size_t max_names = 65'000;

/// Commands cannot listen on the first three, so these take nothing from them.
std::set<uint16_t> ports_for(const policy::EgressRules& rules, const std::string& name) {
  std::set<uint16_t> ports;
  // A test that expects a name not to resolve picks one like these.
  if (name.contains('.') && !name.ends_with(".invalid"))
    ports = {policy::ssh_port, policy::http_port, policy::https_port};
  for (const policy::Destination& named : rules.users_own) {
    if (named.host == name) ports.insert(named.port);
  }
  std::erase_if(ports,
                [&](uint16_t port) { return !policy::is_open(policy::judge_host(rules, {name, port})); });
  return ports;
}

}  // namespace

struct DirectConnections::Door {
  Fd listener;
  std::unique_ptr<proxy::Acceptor::Service> service;
};

std::vector<std::shared_ptr<Guest>> DirectConnections::Guests::newest_first() {
  const std::scoped_lock lock(mutex);
  std::vector<std::shared_ptr<Guest>> living;
  for (const auto& weak : std::views::reverse(all)) {
    if (auto guest = weak.lock()) living.push_back(std::move(guest));
  }
  return living;
}

DirectConnections::~DirectConnections() {
  if (!thread_.joinable()) return;
  ::eventfd_write(quit_.get(), 1);
  thread_.join();
}

Result<> DirectConnections::add(const std::shared_ptr<Guest>& guest) {
  {
    const std::scoped_lock lock(guests_->mutex);
    std::erase_if(guests_->all, [](const auto& weak) { return weak.expired(); });
    guests_->all.push_back(guest);
  }
  const std::scoped_lock lock(mutex_);
  if (!thread_.joinable()) TRY(start());
  for (const policy::Destination& named : guest->rules().users_own) {
    const policy::Address address = policy::parse_address(named.host).value_or(proxy::ipv4_loopback);
    if (policy::is_loopback(named.host) && policy::is_open(policy::judge_host(guest->rules(), named)))
      open_door(*guest, address, named);
  }
  return {};
}

Result<> DirectConnections::start() {
  const auto cell = cell_.lock();
  if (!cell) return fail(Code::sandbox_unavailable, "the sandbox has ended");
  queries_ = TRY(cell->open_socket({.family = AF_INET, .is_udp = true}));
  TRY(proxy::bind_to(queries_.get(), proxy::ipv4_loopback, dns_port));
  quit_.reset(::eventfd(0, EFD_CLOEXEC));
  if (!quit_) return fail_errno("cannot answer DNS");
  try {
    thread_ = std::thread(&DirectConnections::answer_queries, this);
  } catch (const std::system_error& error) {
    return std::unexpected(system_error(error.code().value(), "cannot answer DNS"));
  }
  return {};
}

void DirectConnections::answer_queries() {
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
  std::array<pollfd, 2> watched{
      {{.fd = queries_.get(), .events = POLLIN}, {.fd = quit_.get(), .events = POLLIN}}};
  while (::poll(watched.data(), watched.size(), -1) < 0 || watched[1].revents == 0) {
    std::array<char, 512> packet{};
    sockaddr_storage asker{};
    socklen_t size = sizeof asker;
    const ssize_t count = ::recvfrom(queries_.get(), packet.data(), packet.size(), 0,
                                     reinterpret_cast<sockaddr*>(&asker), &size);
    const auto query = parse_name_query({packet.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))});
    if (!query) continue;
    const std::string answer = answer_name_query(*query, address_of(query->name));
    ::sendto(queries_.get(), answer.data(), answer.size(), 0, reinterpret_cast<sockaddr*>(&asker), size);
  }
}

std::optional<policy::Address> DirectConnections::address_of(const std::string& name) {
  if (policy::is_loopback(name)) return proxy::ipv4_loopback;
  const std::scoped_lock lock(mutex_);
  const size_t number = addresses_.size() + 1;
  policy::Address address = proxy::ipv4_loopback;
  address[13] = 64;
  address[14] = static_cast<uint8_t>(number >> 8);
  address[15] = static_cast<uint8_t>(number);
  const auto known = addresses_.find(name);
  if (known != addresses_.end()) address = known->second;
  if (known == addresses_.end() && number > max_names) return std::nullopt;
  bool is_open = false;
  for (const auto& guest : guests_->newest_first()) {
    for (const uint16_t port : ports_for(guest->rules(), name))
      is_open |= open_door(*guest, address, {name, port});
  }
  if (!is_open) return std::nullopt;
  return addresses_[name] = address;
}

bool DirectConnections::open_door(Guest& guest, const policy::Address& address,
                                  const policy::Destination& destination) {
  std::erase_if(doors_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Door>& known = doors_[{address, destination.port}];
  if (const auto door = known.lock()) return guest.keep(door);

  const auto cell = cell_.lock();
  const auto door = std::make_shared<Door>();
  if (cell) door->listener = cell->open_socket({proxy::family_of(address)}).value_or(Fd());
  // A server of the sandbox may have the port.
  if (!proxy::listen_on_loopback(door->listener.get(), destination.port, address)) return false;
  door->service = acceptor_
                      .serve(door->listener.get(),
                             [guests = guests_, destination](int client, int stop) {
                               for (const auto& owner : guests->newest_first()) {
                                 if (owner->holds(client, stop))
                                   return owner->attend_direct(client, destination);
                               }
                             })
                      .value_or(nullptr);
  known = door;
  return door->service && guest.keep(door);
}

}  // namespace cordon::network
