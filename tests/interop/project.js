// A small repository whose test fails because of a real bug.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

import { scratchFolder } from './machine.js';

const FILES = {
  'home/.gitconfig': '[user]\n\tname = Test User\n\temail = test@example.com\n',
  'work/.gitignore': '/build/\n',
  'work/AGENTS.md': 'Run the tests with `sh test.sh`.\n',
  'work/test.sh': `set -e
mkdir -p build
cc -o build/calendar_test src/calendar.c tests/calendar_test.c
build/calendar_test
`,
  'work/src/calendar.c': `int is_leap_year(int year) {
  return year % 4 == 0 && year % 100 != 0;
}

int days_in_year(int year) {
  return is_leap_year(year) ? 366 : 365;
}
`,
  'work/tests/calendar_test.c': `#include <stdio.h>

int days_in_year(int year);

static int check(int year, int expected) {
  if (days_in_year(year) == expected) return 0;
  fprintf(stderr, "%d has %d days, not %d\\n", year, expected, days_in_year(year));
  return 1;
}

int main(void) {
  int failures = check(1900, 365) + check(2000, 366) + check(2023, 365) + check(2024, 366);
  printf("%d failed\\n", failures);
  return failures != 0;
}
`,
};

export const FIX = `*** Begin Patch
*** Update File: src/calendar.c
@@ int is_leap_year(int year) {
-  return year % 4 == 0 && year % 100 != 0;
+  return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
 }
*** End Patch
`;

/** Makes the repository and a home folder. Gives the workspace, and the environment to run Cordon in. */
export function makeProject() {
  const root = scratchFolder();
  for (const [name, text] of Object.entries(FILES)) {
    fs.mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
    fs.writeFileSync(path.join(root, name), text);
  }
  const workspace = path.join(root, 'work');
  const env = { HOME: path.join(root, 'home'), LANG: 'C.UTF-8', PATH: process.env.PATH };
  for (const command of ['init -q -b main', 'add -A', 'commit -q -m Start']) {
    execFileSync('git', command.split(' '), { cwd: workspace, env });
  }
  return { workspace, env };
}
