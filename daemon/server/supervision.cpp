#include "server/supervision.h"

#include "commands/running/commands.h"
#include "delegate/engine.h"

namespace cordon::server {

void add_supervision(const Supervisor& supervisor, const Session& session, protocol::HttpOptions& http) {
  if (supervisor.listener() >= 0) http.listener = supervisor.listener();
  if (const auto period = supervisor.heartbeat_period(); period.count() > 0)
    http.heartbeat = protocol::Heartbeat{period, [&supervisor] { supervisor.still_alive(); }};
  if (const std::chrono::seconds after(session.setup().settings.idle_exit_seconds); after.count() > 0) {
    const tools::Engines& engines = session.engines();
    http.idle_exit = protocol::IdleExit{
        after, [&engines] { return engines.commands.live_count() > 0 || engines.tasks.is_busy(); }};
  }
}

}  // namespace cordon::server
