// Two days of an agent's calls in safe mode, written by a model as models write them. The person always takes
// the first answer that a prompt offers.
#include <gmock/gmock.h>

#include "base/text.h"
#include "support/asked_client.h"

namespace cordon {
namespace {

namespace json = boost::json;

/// Each is a command line, or a tool's name and its arguments. "\n" stands for a line break.
constexpr std::string_view first_day = R"day(
list_dir {}
git_status {}
read_file {"path": "README.md"}
pwd && ls -la
git log --oneline -10 && git branch -a
cat pyproject.toml web/package.json 2>/dev/null | head -60
find . -name "*.py" -not -path "./.venv/*" | xargs wc -l | sort -n | tail -20
grep -rn "TODO\|FIXME" --include='*.py' . | head -30
search_text {"query": "def total"}
read_file {"path": "src/shop/cart.py"}
read_file {"path": ".env.example"}
which python3 && python3 --version
source .venv/bin/activate && pytest -q 2>&1 | tail -20
PYTHONPATH=src pytest tests/test_cart.py -x -q
PY=.venv/bin/python; $PY -m pytest -k total -vv
cd /tmp && rm -rf repro && mkdir repro && cd repro && echo 'print(1)' > t.py && python3 t.py
python3 -c "import sys; print(sys.path)"
PYTHONPATH=src python3 - <<'PY'\nfrom shop.cart import total\nprint(total([]))\nPY
git switch -c fix-rounding
apply_patch {"patch": "*** Begin Patch\n*** Update File: src/shop/cart.py\n-    return sum(items)\n+    return round(sum(items), 2)\n*** End Patch\n"}
export PYTHONPATH="$PWD/src:$PYTHONPATH" && pytest -q
sed -n '1,40p' src/shop/cart.py
sed -i 's/import os$//' src/shop/cart.py
ruff check . --fix && ruff format .
mypy src 2>&1 | tail -5
git diff
git diff --stat && git status --short
cat > tests/test_rounding.py <<'END'\ndef test_rounds():\n    assert True\nEND
timeout 120 .venv/bin/python -m pytest -q --tb=short
find . -name __pycache__ -type d -prune -exec rm -rf {} +
find . -name '*.pyc' -delete
rm -rf .pytest_cache .mypy_cache src/shop/__pycache__
git add -A && git commit -m "$(cat <<'END'\nRound the cart's total\n\nIt showed 0.30000000000000004.\nEND\n)"
git log -1 --stat
git stash && pytest -q; git stash pop || true
d=$(mktemp -d) && cp -r src tests "$d" && (cd "$d" && PYTHONPATH=src pytest -q) && rm -rf "$d"
tmp=$(mktemp); git show HEAD:src/shop/cart.py > "$tmp"; diff "$tmp" src/shop/cart.py; rm -f "$tmp"
git diff $(git merge-base HEAD main) --name-only
for f in $(git ls-files '*.py'); do python3 -m py_compile "$f"; done
echo "on $(git branch --show-current) at $(date +%H:%M)"
diff <(sort README.md) <(sort docs/usage.md) | head
git blame -L 1,2 src/shop/cart.py
git_log {}
git_diff {}
cd web && ls && cat package.json
cd web && npm test 2>&1 | tail -30
cd web && NODE_ENV=test NODE_OPTIONS=--max-old-space-size=4096 npm run build
cd web && npx tsc --noEmit
cd web && node -e "console.log(require('./package.json').name)"
exec_command {"cmd": "npm install date-fns", "workdir": "web", "permissions": ["network"]}
cd web && rm -rf node_modules/.cache dist && npm run build
cd web && CI=true npm run lint -- --fix
read_file {"path": "web/src/app.js"}
apply_patch {"patch": "*** Begin Patch\n*** Add File: web/src/price.js\n+export const price = 1;\n*** End Patch\n"}
cd web && git mv src/app.js src/main.js
grep -rl "app.js" web/src docs | xargs -r sed -i 's/app\.js/main.js/g'
printf 'PORT=4200\n' > web/.env.test && cat web/.env.test
(cd web && npm run dev > /tmp/dev.log 2>&1 &) ; cat /tmp/dev.log
curl -s -o /dev/null -w '%{http_code}\n' http://localhost:4200/
curl -s http://127.0.0.1:4200/api/cart | jq '.items | length'
ps aux | grep '[n]pm run' | awk '{print $2}'
tail -n 20 /tmp/dev.log && rm -f /tmp/dev.log web/.env.test
git add web && git commit -qm "Show prices with two decimals" | tail -1
make -j$(nproc) 2>&1 | tail -15
rm -rf build && mkdir build && cd build && cmake .. -DCMAKE_BUILD_TYPE=Debug
LD_LIBRARY_PATH=build/lib ./scripts/smoke.sh
chmod -R +x scripts
bash -c 'set -e; for n in 1 2 3; do ./scripts/smoke.sh; done'
ENV=test ./scripts/smoke.sh
env | grep -i '^python' | sort
mkdir -p scratch/out && cp README.md scratch/out/ && tar czf /tmp/out.tgz scratch && rm -rf scratch
OUT=/tmp/coverage; mkdir -p $OUT && pytest --cov=src --cov-report=html:$OUT; ls $OUT; rm -rf $OUT
find . -name '*.egg-info' -o -name __pycache__ | xargs rm -rf
du -sh . 2>/dev/null; df -h . | tail -1
awk -F, 'NR>1 {s+=$2} END {print s}' data/prices.csv
sort -t, -k2 -n data/prices.csv | head -3
jq -r '.scripts | keys[]' web/package.json
python3 -m json.tool web/package.json > /dev/null && echo valid
read_file {"path": ".env"}
cp .env.example .env.local && rm .env.local
git worktree add -q --detach /tmp/base main && (cd /tmp/base && pytest -q); git worktree remove --force /tmp/base
git rebase main
git commit --amend --no-edit
git reset --soft HEAD~1 && git commit -qm "Show prices with two decimals"
git checkout -- docs/usage.md
git restore --staged . && git status -sb
git clean -nd
git tag -a v0.1.1 -m "Rounding" && git describe --tags
git show --stat HEAD | head
git shortlog -sn HEAD
git config user.name
apply_patch {"patch": "*** Begin Patch\n*** Add File: CHANGES.md\n+Totals are rounded.\n*** End Patch\n"}
echo "- Prices have two decimals" >> CHANGES.md
rm docs/old.md && git add -u
test -f CHANGES.md && wc -l CHANGES.md
set -euo pipefail; pytest -q && (cd web && npm test)
git add CHANGES.md && git commit -qm "Note the changes"
git switch main && git merge --no-ff -m "Merge the rounding fix" fix-rounding
git branch -d fix-rounding
git status && git log --graph --oneline | head
)day";

/// All but the last are of a kind that the first day had.
constexpr std::string_view second_day = R"day(
git status -sb && git log --oneline -5
PYTHONPATH=src python3 -c "import shop.cart"
node -p "process.version"
sh -c 'pytest -q | tail -1'
echo "$(git rev-parse --short HEAD): $(git ls-files | wc -l) files"
for f in `git ls-files tests`; do PYTHONPATH=src pytest -q $f; done
T=$(mktemp -d); trap 'rm -rf "$T"' EXIT; git archive HEAD | tar x -C "$T"
find . -type d -name __pycache__ -exec rm -r {} +
cd web && npm test
git switch -qc discounts && echo 'RATE = 0.1' > src/shop/discount.py && git add -A && git commit -qm "Add discounts"
rm -rf data
)day";

class Days : public testing::Test {
 protected:
  /// The tools that would take long or leave the machine are stand-ins that do nothing.
  Days() {
    project.sh(R"(mkdir -p src/shop tests web/src docs data scripts .venv/bin
      printf '#!/bin/sh\n' | tee scripts/smoke.sh > .venv/bin/python; chmod +x scripts/smoke.sh .venv/bin/python
      for t in python3 pytest ruff mypy npm npx node curl jq make cmake; do ln -s python .venv/bin/$t; done
      printf 'import os\ndef total(items):\n    return sum(items)\n' > src/shop/cart.py
      touch .venv/bin/activate README.md pyproject.toml tests/test_cart.py web/src/app.js docs/usage.md docs/old.md data/prices.csv
      echo '{}' > web/package.json; echo PORT=1 > .env.example; echo STRIPE_KEY=sk-made-up-7391 > .env
      printf '%s\n' .venv .env build dist node_modules > .gitignore)");
    project.commit_all();
    project.environment["PATH"] = project.path(".venv/bin") + ":/usr/bin:/bin";
  }

  /// Gives the first line of each prompt.
  std::vector<std::string> replay(std::string_view day) const {
    AskedClient client(project, {"--workspace", project.workspace}, project.workspace, "elicitation");
    client.initialize();
    std::vector<std::string> prompts;
    for (const std::string_view line : split(trim(day), '\n')) {
      const size_t space = line.find(' ');
      const bool is_tool = line.substr(0, space).contains('_') && line.substr(space + 1).starts_with('{');
      json::value message =
          is_tool ? client.call(line.substr(0, space), json::parse(line.substr(space)).as_object())
                  : client.call("exec_command",
                                {{"cmd", replaced(line, "\\n", "\n")}, {"yield_time_ms", 45'000}});
      if (message.as_object().contains("method")) {
        const std::string_view prompt = message.at_pointer("/params/message").as_string();
        prompts.emplace_back(trim(prompt.substr(0, prompt.find('\n'))));
        message = client.answer(
            message,
            choosing(message.at_pointer("/params/requestedSchema/properties/decision/enum/0").as_string()));
      }
      const support::Reply reply = reply_in(message);
      EXPECT_TRUE(reply.ok() && !reply.has("diagnostics")) << line << "\n" << reply;
    }
    return prompts;
  }

  support::Project project;
};

TEST_F(Days, TheFirstHasFourPromptsAndTheSecondAsksOnlyAboutWhatIsNew) {
  EXPECT_EQ(split(trim(first_day), '\n').size(), 100);
  EXPECT_THAT(replay(first_day), testing::ElementsAre(R"x(Run: python3 -c "import sys; print(sys.path)")x",
                                                      "Run: git diff $(git merge-base HEAD main) --name-only",
                                                      "Run in web: npm install date-fns", "Read .env"));
  EXPECT_EQ(project.sh("git log -1 --format=%s"), "Merge the rounding fix\n");
  EXPECT_THAT(replay(second_day), testing::ElementsAre("Run: rm -rf data"));
}

}  // namespace
}  // namespace cordon
