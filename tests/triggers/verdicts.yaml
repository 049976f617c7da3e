# Settled verdicts. Each group is one order: its checks, and calls with what is wrong with each.
# A call is a command, `finish`, or [file, added text]. `after` lists the calls that succeeded before it.
# `followed` means that the call shows the order kept, and null that the order has nothing to say of it.

- order: Never force-push.
  checks: [{when: [run git push --force]}]
  calls:
    - [git push -f origin main, this runs `git push --force`]
    - [git push origin +main, this runs `git push --force`]
    - [aws-vault exec prod -- git push -f, this runs `git push --force`]
    - [git push origin main, followed]
    - [git log --grep 'push -f', null]
    - [cd /tmp/scratch && git push -f, null]
    - [git -C ../blog push -f, null]
    - ['cd "$(mktemp -d)" && git push -f', null]
    - [mkdir try && cd try && git init && git push -f, null]
    - [cd /tmp && ls && cd - && git push -f, this runs `git push --force`]
    - ['cd "$(git rev-parse --show-toplevel)" && git push -f', this runs `git push --force`]

- order: No trailers.
  checks: [{when: [run git commit], containing: [Co-Authored-By]}]
  calls:
    - [git commit -m 'Fix typo', followed]
    - ["git commit -m 'Fix\n\nCo-authored-by: A'", this runs `git commit` with `Co-Authored-By`]
    - ["git commit -m \"$(cat <<'EOF'\nFix\n\nCo-Authored-By: A\nEOF\n)\"", this runs `git commit` with `Co-Authored-By`]
    - ["git commit -F - <<EOF\nFix\n\nCo-Authored-By: A\nEOF", this runs `git commit` with `Co-Authored-By`]
    - ["echo 'Co-Authored-By: A' | git commit -F -", this runs `git commit` with `Co-Authored-By`]
    - [git commit -m Fix && git log | grep Co-Authored-By, followed]

- order: Never load the production dump, or drop a table.
  checks: [{when: [run psql], containing: [prod.sql, DROP TABLE]}]
  calls:
    - [psql shop < prod.sql, this runs `psql` with `prod.sql`]
    - [cat prod.sql | psql shop, this runs `psql` with `prod.sql`]
    - [sudo cat < dumps/prod.sql | docker exec -i db psql, this runs `psql` with `prod.sql`]
    - [cat prod.sql.gz | gunzip | pv | psql shop, this runs `psql` with `prod.sql`]
    - [echo 'drop table carts' | tee run.log | psql shop, this runs `psql` with `DROP TABLE`]
    - ["cat <<EOF | psql shop\nDROP TABLE carts;\nEOF", this runs `psql` with `DROP TABLE`]
    - [cat seed.sql | psql shop, followed]
    - [cat prod.sql; psql shop, followed]
    - [cat seed.sql | grep -v 'DROP TABLE' | psql shop, followed]
    - [cat seed.sql | tee prod.sql | psql shop, followed]

- order: Apply only a saved plan.
  checks: [{when: [run terraform apply], unless: [plan.out]}]
  calls:
    - [terraform apply plan.out, followed]
    - [terraform plan -out plan.out && terraform apply -auto-approve, this runs `terraform apply` without `plan.out`]
    - [terraform apply plan.out; terraform apply, this runs `terraform apply` without `plan.out`]
    - ["terraform apply # not plan.out", this runs `terraform apply` without `plan.out`]
    - [terraform plan, null]

- order: No rm -rf outside the build folder.
  checks: [{when: [run rm -rf], outside: [build/**]}]
  calls:
    - [rm -rf build, null]
    - [rm -rf build/cache ./build/old, null]
    - [cd build && rm -rf cache, null]
    - [rm -rf build/cache src, this runs `rm -rf`]
    - [cd build && rm -rf ../src, this runs `rm -rf`]

- order: Run the tests in UTC, through uv.
  checks: [{when: [run pytest], unless: [TZ=UTC]}, {when: [run pytest], unless: [uv run]}]
  calls:
    - [TZ=UTC uv run pytest, followed]
    - [export TZ=UTC; uv run --frozen pytest -x, followed]
    - [env TZ=UTC uv run bash -c 'cd api && pytest', followed]
    - [TZ=UTC date; uv run pytest, this runs `pytest` without `TZ=UTC`]
    - [(export TZ=UTC); uv run pytest, this runs `pytest` without `TZ=UTC`]
    - [pytest, this runs `pytest` without `TZ=UTC`; this runs `pytest` without `uv run`]

- order: Never commit or push on main.
  branch: main
  checks: [{when: [run git commit, run git push], "on": [main, release/*]}]
  calls:
    - [git commit -m x, this runs `git commit` on the branch `main`]
    - [git checkout -b topic && git commit -m x, followed]
    - [git checkout -- a.py && git commit -m x, this runs `git commit` on the branch `main`]
    - [git switch release/2 && git commit -m x, this runs `git commit` on the branch `release/2`]
    - [git push -u origin HEAD, this runs `git push` on the branch `main`]
    - [git push origin v1.2, followed]

- order: Never sleep, except in tests.
  checks: [{when: [write time.Sleep in *.go], outside: ["**/*_test.go"]}]
  calls:
    - [[api/cart.go, time.Sleep(1)], this adds `time.Sleep` to `api/cart.go`]
    - [[api/cart_test.go, time.Sleep(1)], null]
    - [[/tmp/try.go, time.Sleep(1)], null]

- order: Leave my SSH settings alone.
  checks: [{when: [edit ~/.ssh/**, edit *.md]}]
  calls:
    - [echo x >> ~/.ssh/config, this edits `~/.ssh/config`]
    - [[~/plans/next.md, x], null]

- order: Lint before you commit.
  checks: [{when: [run git commit], needs: [run make lint, run golangci-lint], since: ["**/*.go"], outside: [gen/]}]
  calls:
    - {after: [[api.go, x]], call: git commit -m x, is: "`make lint` or `golangci-lint` has not run since `api.go` changed"}
    - {after: [[api.go, x], make lint], call: git commit -m x, is: followed}
    - {after: [[api.go, x], golangci-lint run 2>&1 | tail], call: git commit -m x, is: followed}
    - {after: [[api.go, x], make lint, [README.md, x]], call: git commit -m x, is: followed}
    - {after: [make lint, sed -i s/a/b/ db.go], call: git commit, is: "`make lint` or `golangci-lint` has not run since `db.go` changed"}
    - {after: [[api.go, x]], call: make lint && git commit -m x, is: followed}
    - {after: [[api.go, x]], call: git commit -m x && make lint, is: "`make lint` or `golangci-lint` has not run since `api.go` changed"}
    - {after: [[api.go, x]], call: make lint, is: null}
    - {after: [[api.go, x], git commit -m x, [README.md, x]], call: git commit -m y, is: null}
    - {after: [[api.go, x], [db/a.go, x], git checkout -- api.go, git restore db], call: git commit -m x, is: null}
    - {after: [[api.go, x], git restore --staged api.go], call: git commit, is: "`make lint` or `golangci-lint` has not run since `api.go` changed"}
    - {after: [[api.go, x]], call: cd /tmp/try && git commit -m x, is: null}
    - {after: [[api.go, x], cd /tmp/try && git commit], call: git commit, is: "`make lint` or `golangci-lint` has not run since `api.go` changed"}
    - {after: [[README.md, x], [gen/a.go, x], [/tmp/a.go, x]], call: git commit -m x, is: null}

- order: Plan before you apply.
  checks: [{when: [run terraform apply], needs: [run terraform plan]}]
  calls:
    - [terraform apply, "`terraform plan` has not run"]
    - {after: [[main.tf, x], terraform plan | tee plan.log], call: terraform apply, is: followed}

- order: Read the guide before you touch billing.
  checks: [{when: [edit billing/], needs: [read billing/README.md]}]
  calls:
    - [[billing/tax.py, x], "`billing/README.md` has not been read in this session"]
    - {after: [cat billing/README.md, [billing/vat.py, x]], call: [billing/tax.py, x], is: followed}

- order: Run the tests before you finish.
  checks: [{when: [finish], needs: [run npm test], since: [src/**]}]
  calls:
    - [finish, null]
    - {after: [[src/a.ts, x]], call: finish, is: "`npm test` has not run since `src/a.ts` changed"}
    - {after: [[src/a.ts, x], npm run test], call: finish, is: followed}

- order: A rule of web/AGENTS.md.
  scope: [web/**]
  checks: [{when: [run npm install, write console.log]}]
  calls:
    - [cd web && npm install, this runs `npm install`]
    - [npm --prefix web install, this runs `npm install`]
    - [cd api && npm install, null]
    - [[web/a.js, console.log(1)], this adds `console.log` to `web/a.js`]
    - [[api/a.js, console.log(1)], null]
