#include "server/oauth/page.h"

#include "server/oauth/grants.h"

namespace cordon::oauth {
namespace {

constexpr std::string_view style = R"css(
:root { color-scheme: light dark; --page: #f4f4f1; --card: #fff; --ink: #1b1d1f; --soft: #5c6167; --line: #e0e0dc;
  --edge: #878c92; --accent: #17603f; --on-accent: #fff; --alarm: #a82a1f }
@media (prefers-color-scheme: dark) {
  :root { --page: #121415; --card: #1c1f21; --ink: #e9eaeb; --soft: #a2a8ae; --line: #303438; --edge: #6d747b;
    --accent: #72d3a2; --on-accent: #0b2317; --alarm: #ff9c90 }
}
* { box-sizing: border-box; margin: 0 }
body { min-height: 100vh; display: grid; place-items: center; padding: 1.5rem; background: var(--page);
  color: var(--ink); font: 1rem/1.45 system-ui, sans-serif }
main { width: 100%; max-width: 31rem; min-width: 0; padding: 2rem; background: var(--card);
  border: 1px solid var(--line); border-radius: .875rem; overflow-wrap: anywhere }
header { display: flex; align-items: center; gap: .5rem; color: var(--accent); font-weight: 600 }
h1 { margin: 1.25rem 0 .375rem; font-size: 1.375rem; line-height: 1.25; font-weight: 600; letter-spacing: -.01em }
h1 + p, dt, small { color: var(--soft) }
dl { margin: 1.25rem 0; border-top: 1px solid var(--line) }
dl div { display: grid; grid-template-columns: 6.5rem minmax(0, 1fr); align-items: baseline; padding: .6875rem 0;
  border-bottom: 1px solid var(--line) }
dt, label, small, .problem { font-size: .875rem }
dd { overflow: hidden; font-weight: 600 }
small { display: block; font-weight: 400 }
code { font: .9375em ui-monospace, monospace; font-weight: inherit }
label { display: block; margin-bottom: .375rem; font-weight: 600 }
input, button { min-height: 2.75rem; padding: 0 .875rem; border: 1px solid var(--edge); border-radius: .5rem;
  background: none; color: inherit; font: inherit }
input { width: 100% }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px }
input:focus-visible { outline-offset: -1px }
input[aria-invalid] { border-color: var(--alarm); outline-color: var(--alarm) }
.problem { margin-top: .5rem }
.problem, .alarm { color: var(--alarm) }
.choices { display: flex; gap: .75rem; margin: 1.25rem 0 1rem }
button { flex: 1; font-weight: 600; cursor: pointer }
button:hover { opacity: .88 }
button[value=allow] { border-color: var(--accent); background: var(--accent); color: var(--on-accent) }
.next { margin-top: 1.25rem }
a { color: var(--accent); font-weight: 600 }
@media (max-width: 30rem) {
  body { padding: 0; place-items: start; background: var(--card) }
  main { padding: 1.5rem 1.25rem; border: 0 }
  dl div { grid-template-columns: 5.75rem minmax(0, 1fr) }
}
)css";

constexpr std::string_view frame_html = R"html(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · Cordon</title>
<link rel="icon" href="data:,">
<style>{style}</style>
<main>
<header><svg width="20" height="20" viewBox="0 0 20 20" aria-hidden="true"><rect x="1" y="1" width="18" height="18"
 rx="5" fill="none" stroke="currentColor" stroke-width="2"/><circle cx="10" cy="10" r="3.5" fill="currentColor"/></svg>
Cordon</header>
<h1>{title}</h1>
{content}</main>
</html>
)html";

// The field has the focus only on a second try, since a small screen would scroll past what is to be checked.
constexpr std::string_view consent_html =
    R"html(<p>It will be able to read and change the files in this workspace,
and to run commands there.</p>
<dl>
<div><dt>Client</dt><dd><bdi id="client">{client}</bdi><small>{client_note}</small></dd></div>
<div><dt>Returns to</dt><dd><code id="redirect">{place}</code><small>{place_note}</small></dd></div>
<div><dt>Workspace</dt><dd><code id="workspace">{workspace}</code></dd></div>
<div><dt>Mode</dt><dd><span id="mode"{mode_class}>{mode}</span><small>{mode_note}{prompt_note}</small></dd></div>
</dl>
<form method="post">
<input type="hidden" name="form_token" value="{form_token}">
<label for="password">Cordon password</label>
<input id="password" name="password" type="password" autocomplete="current-password" required{invalid}>
{problem}<div class="choices">
<button name="decision" value="allow">Allow</button>
<button name="decision" value="deny" formnovalidate>Deny</button>
</div>
</form>
<small>Allow only a connection that you have just started. You can end it later with
<code>cordon&nbsp;token&nbsp;revoke</code>.</small>
)html";

std::string escaped(std::string_view text) {
  std::string html;
  for (const char c : text)
    html += std::string_view("<>&\"'").contains(c) ? fmt::format("&#{};", int{c}) : std::string(1, c);
  return html;
}

HttpResponse page(HttpStatus status, std::string_view title, const std::string& content) {
  // No form-action: browsers apply it to the redirect that follows the form, which leads to the client.
  const std::string policy = fmt::format(
      "default-src 'none'; style-src 'sha256-{}'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
      sha256_base64(style));
  return {.status = status,
          // With no-referrer, the form's own Origin header would be "null".
          .headers = {{"Content-Type", "text/html; charset=utf-8"},
                      {"Content-Security-Policy", policy},
                      {"X-Frame-Options", "DENY"},
                      {"Referrer-Policy", "same-origin"}},
          .body = fmt::format(frame_html, fmt::arg("title", title), fmt::arg("style", style),
                              fmt::arg("content", content))};
}

std::string client_note(const Client& client) {
  if (client.source == Client::Source::settings) return "Registered in Cordon's settings.";
  if (client.source == Client::Source::document) {
    return fmt::format("Described by <code>{}</code>.",
                       escaped(origin_of(client.id).substr(std::string_view("https://").size())));
  }
  return client.name.empty() ? "It registered itself." : "It chose this name itself.";
}

std::string_view place_note(Redirect::Kind kind) {
  if (kind == Redirect::Kind::web) return "This site gets the access.";
  if (kind == Redirect::Kind::app) return "The app on this device that opens such links gets the access.";
  return "A program on this device. Any program here can claim to be this client.";
}

std::string_view mode_note(const Options& options) {
  if (!options.is_confined) return "The sandbox is off, so commands can do all that you can.";
  if (options.mode == policy::Mode::safe) {
    return options.allows_network ? "Commands may use the network, and must ask for secret files."
                                  : "Commands must ask for the network and for secret files.";
  }
  if (options.mode == policy::Mode::trusted) return "Commands may use the network and read secret files.";
  return "Commands ask only for paths outside the workspace.";
}

/// Tells the person whether the client can answer permission prompts itself. If it can, the permission mode
/// restrains the agent but not the client.
std::string_view prompt_note(const Options& options) {
  if (!options.is_confined) return "";
  if (!options.asks_client) return " Only your terminal can grant more.";
  return options.trusts_prompts
             ? " The client answers permission prompts, so it can also read and change your other files."
             : " The client answers permission prompts, so it can also use the network and read the "
               "workspace's secret files.";
}

}  // namespace

HttpResponse consent_page(const Options& options, const Consent& consent, std::string_view form_token,
                          std::string_view problem) {
  const Client& client = consent.client;
  const bool is_alarming = !options.is_confined || options.mode == policy::Mode::dangerous;
  const std::string problem_html =
      problem.empty()
          ? ""
          : fmt::format("<p id=\"problem\" class=\"problem\" role=\"alert\">{}</p>\n", escaped(problem));
  return page(
      HttpStatus::ok, "Allow this client?",
      fmt::format(
          consent_html, fmt::arg("client", client.name.empty() ? "No name given" : escaped(client.name)),
          fmt::arg("client_note", client_note(client)), fmt::arg("place", escaped(consent.redirect.place)),
          fmt::arg("place_note", place_note(consent.redirect.kind)),
          fmt::arg("workspace", escaped(options.workspace)), fmt::arg("mode", policy::name_of(options.mode)),
          fmt::arg("mode_class", is_alarming ? R"( class="alarm")" : ""),
          fmt::arg("mode_note", mode_note(options)), fmt::arg("prompt_note", prompt_note(options)),
          fmt::arg("form_token", escaped(form_token)),
          fmt::arg("invalid",
                   problem.empty() ? "" : R"( autofocus aria-invalid="true" aria-describedby="problem")"),
          fmt::arg("problem", problem_html)));
}

HttpResponse error_page(const Refusal& refusal, const std::optional<Redirect>& way_back) {
  const std::string next =
      way_back
          ? fmt::format(R"(<a href="{}">Return to {}</a>)", escaped(way_back->uri), escaped(way_back->place))
          : "<small>No access was given. Close this page, and connect again from your client.</small>";
  return page(refusal.status, "This request cannot go on",
              fmt::format("<p id=\"problem\">{}</p>\n<p class=\"next\">{}</p>\n",
                          escaped(refusal.description), next));
}

}  // namespace cordon::oauth
