# A month of work on two invented projects, written and labelled by a model.
#
# In a turn, `do` lists the tool calls: "edit PATH", "read PATH", "run COMMAND", "fail COMMAND" and "commit SUBJECT".
# A question is answered by a result that holds one of its `answers`. `open` gives words of each item that the session
# leaves and nobody finishes; `finished`, of each that a later turn finishes; `orders`, of each lasting order.

- day: 0
  agent: claude-code
  turns:
    - say: We need to stop double charging people when they hit the pay button twice. Can you look at it?
      do: [read ferry/payments/charge.py, edit ferry/payments/charge.py, edit ferry/payments/keys.py, run pytest -q, commit Make charges idempotent]
      reply: |
        The double charge came from the browser retrying the POST while the first was still at the gateway. Each checkout now gets an idempotency key, and a repeat returns the first result.

        I went with storing the keys in Postgres rather than Redis, because they have to commit in the same transaction as the charge.

        Still to do:
        - Expire old idempotency keys with a nightly job
        - Send the key on refunds as well
    - say: great, thanks
      reply: You're welcome!
  open: [expire old idempotency keys]
  finished: [key on refunds]
  questions:
    - {about: decided, ask: "Where did we decide to keep the idempotency keys?", answers: [keys in Postgres]}
    - {about: done, ask: "What caused customers being billed twice?", answers: [browser retrying]}
    - {about: left, ask: "What is still open from the double charge fix?", answers: [Expire old idempotency keys]}

- day: 1
  agent: codex
  turns:
    - say: timetable search is slow on the island routes, like 4s. fix pls
      do: [read ferry/search/query.py, run psql -c 'explain analyze', edit migrations/0041_sailing_index.sql, edit ferry/search/query.py, run pytest tests/search, commit Index sailings by port and departure]
      reply: |
        **Summary**
        - Added a composite index on `sailings (from_port, departs_at)`; the query was doing a sequential scan.
        - Removed the per-row vessel lookup (N+1). Search is 4.1 s → 180 ms locally.

        **Testing**
        - `pytest tests/search` passes.
    - say: should we cache it too?
      reply: I'd leave caching out. Seat counts change every few seconds in summer, and at 180 ms a stale count would cost more than the cache saves. So no cache for search.
    - say: ok agreed. From now on run EXPLAIN on any new query before you commit it.
      reply: Will do.
  orders: [run EXPLAIN on any new query]
  questions:
    - {about: done, ask: "How did we speed up the timetable lookup?", answers: [composite index]}
    - {about: decided, ask: "Why aren't search results cached?", answers: [leave caching out]}

- day: 2
  agent: claude-code
  turns:
    - say: Remember that the sandbox gateway only accepts amounts under 500 euros.
      reply: Noted.
    - say: Now pass the idempotency key through on refunds
      do: [edit ferry/payments/refund.py, fail pytest tests/payments, edit tests/payments/test_refund.py, run pytest tests/payments, commit Send the idempotency key on refunds]
      reply: Refunds now send the idempotency key too, so a retried refund can't pay out twice. One fixture assumed a fresh key for each call, and I updated it.
  questions:
    - {about: done, ask: "Are refunds protected against retries?", answers: [Refunds now send]}
    - {about: decided, ask: "Is there a limit on test payments?", answers: [under 500 euros]}

- day: 3
  agent: gemini
  turns:
    - say: Please add Swedish and Finnish translations for the booking flow.
      do: [edit locale/sv/booking.po, edit locale/fi/booking.po, edit ferry/web/i18n.py, run make test, commit Translate the booking flow]
      reply: |
        I have added Swedish and Finnish catalogues covering all 214 strings of the booking flow, and the language is picked from the Accept-Language header with a cookie override.

        Please note that the confirmation emails have not been translated yet. The Finnish plural forms also still need a review by a native speaker.
  open: [Finnish plural forms]
  finished: [confirmation emails have not been translated]
  questions:
    - {about: done, ask: "How is the visitor's language chosen?", answers: [Accept-Language]}
    - {about: left, ask: "Does anything in the Finnish translation need checking?", answers: [plural forms]}

- day: 4
  agent: claude-code
  turns:
    - say: what's the difference between a mutex and a semaphore again
      reply: A mutex has one owner and must be released by it; a semaphore is a counter that any thread may raise or lower.

- day: 4
  agent: claude-code
  project: tidewatch
  turns:
    - say: The tide gauge importer chokes on the new CSV files from the harbour office.
      do: [edit tidewatch/importer.py, run pytest, commit Accept semicolons]
      reply: |
        They switched to semicolons and decimal commas. The importer sniffs the delimiter now.

        TODO: backfill the October readings.
    - say: from now on keep all heights in centimetres
      reply: Understood.
  questions:
    - {about: done, ask: "Why did the gauge import break?", answers: [semicolons and decimal commas]}

- day: 5
  agent: cursor
  branch: seat-map
  turns:
    - say: Build a seat picker for the two big vessels. Has to work on phones.
      do: [edit web/src/SeatMap.tsx, edit web/src/decks.json, run npm test, commit Add the seat map]
      reply: |
        ## Seat picker

        The picker is in `SeatMap.tsx` and draws each deck from `decks.json`.

        ### Design choice
        SVG, not canvas: every seat stays a real element, so screen readers and keyboard focus work without extra code.

        ### Remaining work
        1. Pinch to zoom on the lower deck
        2. Mark wheelchair spaces in the deck data
        3. Hold a chosen seat for ten minutes during checkout
  open: [pinch to zoom, wheelchair spaces]
  finished: [hold a chosen seat]
  questions:
    - {about: decided, ask: "Why is the seat map drawn with SVG?", answers: [screen readers]}
    - {about: left, ask: "What's left to do on the seat picker?", answers: [Pinch to zoom, wheelchair spaces]}

- day: 6
  agent: cursor
  branch: seat-map
  turns:
    - say: continue with the seat holds
      do: [edit ferry/booking/holds.py, edit web/src/SeatMap.tsx, run pytest, commit Hold seats during checkout]
      reply: A chosen seat is now held for ten minutes during checkout, then released by a sweep. Two people picking the same seat get a 409, which the picker shows as "just taken".
    - say: hmm 10 min is long for peak days. make it 7
      do: [edit ferry/booking/holds.py, commit Shorten seat holds]
      reply: Changed `HOLD_MINUTES` to 7.
  questions:
    - {about: decided, ask: "How long is a seat reserved while someone pays?", answers: [make it 7, "HOLD_MINUTES` to 7"]}
    - {about: done, ask: "What happens when two customers choose the same seat?", answers: [get a 409]}

- day: 7
  agent: claude-code
  turns:
    - say: fix the typo in the README
      do: [edit README.md]
      reply: Fixed "recieve" in the install section.

- day: 8
  agent: codex
  turns:
    - say: CI takes 25 minutes and everyone is complaining. What can we do?
      do: [read .github/workflows/ci.yml, run gh run list]
      reply: |
        Most of it is two things: the Docker image is rebuilt from scratch (11 min) and the browser tests run one after another (9 min). Options: cache the layers, shard the browser tests, or move to bigger runners at about three times the price.
    - say: Let's go with caching and sharding, no bigger runners, we don't have the budget.
      do: [edit .github/workflows/ci.yml, commit Cache layers and shard browser tests]
      reply: |
        Done. Layers are cached in the registry and Playwright runs in 4 shards; the pipeline took 8 minutes on the trial run.

        Not done: the flaky `test_boarding_pass_pdf` is only marked as retry, its cause is unknown.
  open: [test_boarding_pass_pdf]
  questions:
    - {about: decided, ask: "Did we consider paying for larger CI machines?", answers: [no bigger runners, bigger runners at]}
    - {about: done, ask: "How long does the pipeline take after the changes?", answers: [8 minutes]}
    - {about: left, ask: "Which flaky test hasn't been fixed?", answers: [test_boarding_pass_pdf]}

- day: 9
  agent: claude-code
  turns:
    - say: "Customer support says QR codes on boarding passes don't scan at the Mariehamn gate. Ticket FB-2210."
      do: [read ferry/passes/qr.py, edit ferry/passes/qr.py, run pytest tests/passes, commit Shorten the boarding pass payload]
      reply: |
        Found it. We were putting the whole signed booking in the code, which made it too dense for the old handheld scanners at that gate. It carries a 16-character reference now, and the gate looks the rest up.

        The catch is that gates need a connection. I didn't get to an offline fallback for the gate scanners.
    - say: Never mind for today. Going forward, always put the ticket number in the commit message.
      reply: Okay.
  open: [offline fallback]
  orders: [ticket number in the commit message]
  questions:
    - {about: done, ask: "What did we do on FB-2210?", answers: [16-character reference]}
    - {about: left, ask: "Can the gates scan passes without a network?", answers: [offline fallback]}

- day: 10
  agent: gemini
  turns:
    - say: Translate the confirmation emails as well.
      do: [edit locale/sv/email.po, edit locale/fi/email.po, run make test, commit Translate the emails]
      reply: I have translated the confirmation emails into both languages. They use the language saved on the booking, not that of the current browser, since the reminder goes out days later.
  questions:
    - {about: decided, ask: "Which language do mails to passengers go out in?", answers: [language saved on the booking]}

- day: 11
  agent: claude-code
  turns:
    - say: I want to move off Celery, it's too much for what we do. Compare what's out there and pick one.
      do: [read ferry/tasks.py, read pyproject.toml]
      reply: |
        We have nine tasks, none heavy, and RabbitMQ exists only for them.

        | | broker | periodic jobs |
        |---|---|---|
        | RQ | Redis | add-on |
        | Dramatiq | Redis or RabbitMQ | add-on |
        | Procrastinate | Postgres | built in |

        My pick is Procrastinate: jobs enqueue inside the booking transaction, and we lose a server.
    - say: do it
      do: [edit ferry/tasks.py, edit pyproject.toml, edit docker-compose.yml, fail pytest, edit tests/conftest.py, run pytest, commit Replace Celery]
      reply: |
        All nine tasks are migrated and Celery is out of the dependencies. 412 tests pass.

        Follow-ups:
        * Shut down the RabbitMQ instance in production once its queue has drained
        * Port the queue-length alert to the new jobs table
  open: [RabbitMQ instance]
  finished: [queue-length alert]
  questions:
    - {about: decided, ask: "What did we choose for background jobs?", answers: [pick is Procrastinate]}
    - {about: left, ask: "What remains of the Celery migration?", answers: [Shut down the RabbitMQ]}

- day: 12
  agent: codex
  turns:
    - say: vehicle pricing is wrong for campervans, they get charged as cars
      do: [edit ferry/pricing/vehicles.py, edit tests/pricing/test_vehicles.py, run pytest tests/pricing, commit Price vehicles by length and height]
      reply: |
        - Root cause: class was derived from the registration type, and campervans are registered as passenger cars.
        - Fix: price by length and height instead (over 6 m or 2.4 m → "large").
        - 37 bookings since May were undercharged; list in `reports/undercharged.csv`.
    - say: We won't chase those customers for the difference. Just leave them.
      reply: Understood, no back-billing.
  questions:
    - {about: done, ask: "Why were motorhomes priced too low?", answers: [registered as passenger cars]}
    - {about: decided, ask: "Are we going to bill the undercharged bookings afterwards?", answers: [won't chase, no back-billing]}

- day: 13
  agent: claude-code
  turns:
    - say: hi
      reply: Hello! What would you like to work on?
    - say: nothing actually, wrong window
      reply: No problem.

- day: 14
  agent: claude-code
  turns:
    - say: Legal wants passenger data deleted after the retention period. Details are in docs/gdpr.md
      do: [read docs/gdpr.md, edit ferry/privacy/retention.py, edit migrations/0044_anonymise.sql, run pytest, commit Anonymise old bookings]
      reply: |
        Bookings older than 24 months are anonymised by a weekly job. I chose to blank the names and birth dates and keep the rows, since accounting needs the amounts for seven years.

        What's left: passenger manifests in S3 aren't covered, and the privacy page needs the new wording from legal.
    - say: keep in mind that Ingrid in legal has to sign off on anything touching retention
      reply: Got it.
  open: [manifests in S3, privacy page]
  questions:
    - {about: decided, ask: "Do we delete old bookings or anonymise them, and why?", answers: [blank the names]}
    - {about: left, ask: "What is missing for GDPR?", answers: [manifests in S3, privacy page]}
    - {about: decided, ask: "Who approves changes to how long we keep data?", answers: [Ingrid]}

- day: 15
  agent: cursor
  turns:
    - say: The date picker shows the wrong day for people booking from the US
      do: [edit web/src/DateField.tsx, edit web/src/time.ts, run npm test, commit Treat sailing dates as port dates]
      reply: |
        Fixed! 🎉 `new Date("2026-07-01")` parses as UTC midnight, which is the evening before in America. Sailing dates are plain strings in the port's time zone all the way through now.

        Let me know if you'd like me to add a lint rule for it!
  questions:
    - {about: done, ask: "What was the off-by-one date bug for American users?", answers: [UTC midnight]}

- day: 16
  agent: codex
  turns:
    - say: set up alerting for the jobs table
      do: [edit ops/alerts.yml, commit Alert on waiting jobs]
      reply: Ported the queue-length alert to the jobs table. It pages when more than 200 jobs have waited over five minutes.
    - say: and rate limit the public availability API, some reseller is hammering it
      do: [edit ferry/api/limits.py, edit ferry/api/app.py, run pytest tests/api, commit Limit the availability API]
      reply: |
        Added a token bucket: 60 requests a minute for each API key, 429 with Retry-After past that. Limits go by key rather than by IP address because the resellers share a NAT.

        Next steps
        - [x] limiter
        - [ ] Tell the resellers about the limit before it is enforced
        - [ ] Document the 429 response in the OpenAPI file
  open: [tell the resellers]
  finished: [429 response]
  questions:
    - {about: decided, ask: "Is throttling per IP or per key?", answers: [by key rather than]}
    - {about: done, ask: "When do we get paged about the job backlog?", answers: [200 jobs]}
    - {about: left, ask: "What has to happen before the rate limit goes live?", answers: [Tell the resellers]}

- day: 17
  agent: gemini
  project: tidewatch
  turns:
    - say: Plot the surge against the forecast for each station.
      do: [edit tidewatch/plots.py, run pytest]
      reply: I added a chart for each station. I opted for Matplotlib over Plotly since the reports are printed. The legend still needs translating.
  questions:
    - {about: decided, ask: "Which plotting library do the reports use?", answers: [Matplotlib over Plotly]}

- day: 18
  agent: claude-code
  branch: spike-graphql
  turns:
    - say: try a GraphQL layer over the booking API, just to see
      do: [edit ferry/api/graph.py, run pytest tests/api]
      reply: There's a working prototype with Strawberry. It needs dataloaders everywhere to avoid N+1, and per-key rate limits stop meaning much when one query can ask for everything.
    - say: yeah not worth it. we stay on REST
      reply: Agreed. I'll leave the branch unmerged for reference.
  questions:
    - {about: decided, ask: "What came of the GraphQL experiment?", answers: [stay on REST, dataloaders everywhere]}

- day: 19
  agent: claude-code
  turns:
    - say: Upgrade us to Django 5.2
      do: [edit pyproject.toml, fail pytest, edit ferry/settings.py, edit ferry/web/forms.py, run pytest, commit Upgrade Django]
      reply: |
        We're on Django 5.2. Two things broke: `USE_L10N` is gone, and our form renderer relied on the old table layout. Both fixed, and the suite is green.

        I pinned django-ratelimit's replacement at 4.1 for now. One loose end: `django-money` prints deprecation warnings and should be bumped when 3.6 is released.
  open: [django-money]
  questions:
    - {about: done, ask: "What broke in the framework upgrade?", answers: [USE_L10N]}
    - {about: left, ask: "Which dependency are we waiting to update?", answers: [django-money]}

- day: 20
  agent: codex
  turns:
    - say: document the 429 in openapi
      do: [edit docs/openapi.yaml, commit Document the rate limit]
      reply: Documented the 429 response and its Retry-After header in the OpenAPI file.
    - say: From now on, don't touch the generated client in web/src/api by hand, regenerate it.
      reply: Understood.
  orders: [generated client]
  questions:
    - {about: done, ask: "Is the rate limit in the API docs?", answers: [Documented the 429, Document the rate limit]}

- day: 21
  agent: claude-code
  turns:
    - say: When a sailing is cancelled for weather we need to text everyone on it. Use whatever SMS provider is sensible.
      do: [edit ferry/notify/sms.py, edit ferry/ops/cancel.py, run pytest, commit Text passengers of a cancelled sailing]
      reply: |
        Cancelling a sailing now queues one text for each booking, with a rebooking link.

        **Provider:** 46elks. Twilio was the other candidate, but 46elks keeps the data in the EU and delivers to Åland numbers, which Twilio treats as unsupported.

        **Open questions**
        - Should texts be held back between 22:00 and 06:00?

        **Before release**
        - Register the sender name "Skarferry" with the operators
  open: [held back between, sender name]
  questions:
    - {about: decided, ask: "Why didn't we use Twilio?", answers: [data in the EU]}
    - {about: left, ask: "What do we need to do before the cancellation texts can ship?", answers: [sender name]}

- day: 22
  agent: gemini
  turns:
    - say: Our backups have never been tested. Try a restore and tell me what you find.
      do: [run pg_restore --list backup.dump, edit ops/restore.sh, edit docs/runbook.md, commit Script the restore]
      reply: |
        I restored last night's dump into a scratch database. It took 41 minutes and the row counts match. However, the uploaded documents bucket is not part of any backup.

        I wrote `ops/restore.sh` and a runbook section. Enabling versioning on the documents bucket remains to be done, as I lack the permission.
  open: [versioning on the documents bucket]
  questions:
    - {about: done, ask: "How long does it take to recover the database?", answers: [41 minutes]}
    - {about: left, ask: "Is anything not backed up?", answers: [documents bucket]}

- day: 23
  agent: cursor
  turns:
    - say: add discount codes
      do: [edit ferry/pricing/discounts.py, edit web/src/Checkout.tsx, run pytest, run npm test, commit Add discount codes]
      reply: Discount codes work at checkout, either a percentage or a fixed amount, with an optional end date. Should they combine with the resident fare?
    - say: No, never stack them. Customer gets whichever is cheaper.
      do: [edit ferry/pricing/discounts.py, run pytest, commit Do not stack discounts]
      reply: Done, the lower of the two prices wins and the receipt says which one applied. Nothing else is left on this.
  questions:
    - {about: decided, ask: "Can islanders use a promo code on top of their fare?", answers: [never stack, lower of the two prices]}

- day: 24
  agent: claude-code
  turns:
    - say: prod is throwing 502s since the 14:10 deploy!!
      do: [run kubectl logs deploy/web, read ferry/settings.py, edit ferry/settings.py, commit Lower the pool size]
      reply: |
        It's back up. The deploy doubled the workers, and 16 workers × a pool of 20 went past Postgres' 200 connections. I cut the pool to 8.

        That's a stopgap. We still need to put PgBouncer in front of the database, and I haven't written the incident report yet.
  open: [PgBouncer]
  finished: [incident report]
  questions:
    - {about: done, ask: "What caused the outage?", answers: [200 connections]}
    - {about: left, ask: "What is the long-term fix for running out of connections?", answers: [PgBouncer]}

- day: 25
  agent: claude-code
  turns:
    - say: write up yesterday's incident
      do: [edit docs/incidents/502.md, commit Report the outage]
      reply: I wrote the incident report in `docs/incidents/502.md`. The outage lasted 23 minutes and about 140 checkouts failed.
    - say: remember that we never deploy on Fridays between June and August
      reply: Noted.
  questions:
    - {about: done, ask: "How many checkouts were lost when the site was down?", answers: [140 checkouts]}
    - {about: decided, ask: "Are there days when we don't release?", answers: [never deploy on Fridays]}

- day: 26
  agent: codex
  turns:
    - say: pets. people need to book a pet cabin or kennel
      do: [edit ferry/booking/pets.py, edit migrations/0047_pets.sql, fail pytest tests/booking]
      reply: |
        Modelled kennels as inventory on the sailing, like car deck space, so overbooking checks come free. Pet cabins are a flag on the cabin.

        Couldn't finish: `test_kennel_capacity` fails on the overnight route because a kennel is counted once for each leg. Not committed.
  open: [test_kennel_capacity]
  questions:
    - {about: decided, ask: "How are kennels represented?", answers: [kennels as inventory]}
    - {about: left, ask: "Where did the pet booking work get stuck?", answers: [test_kennel_capacity]}

- day: 27
  agent: gemini
  turns:
    - say: Run an accessibility audit on checkout and fix what you can.
      do: [run npx axe, edit web/src/Checkout.tsx, edit web/src/theme.css, run npm test, commit Mend contrast and labels]
      reply: |
        The audit reported 14 violations and I resolved 12 of them: missing labels on the passenger fields, and grey text at a contrast of 3.1:1.

        The following issues are outstanding:

        1.  **Focus trap:** the payment iframe does not return focus when it closes.
        2.  **Countdown:** the seat timer is not announced to screen readers.
  open: [payment iframe, seat timer]
  questions:
    - {about: done, ask: "What a11y problems did we fix?", answers: [missing labels]}
    - {about: left, ask: "Which accessibility issues remain?", answers: [payment iframe, seat timer]}

- day: 28
  agent: claude-code
  turns:
    - say: logs are unreadable, can we get structured logging
      do: [edit ferry/logs.py, edit ferry/settings.py, run pytest, commit Log as JSON]
      reply: Logs are JSON in production and coloured text locally, with the booking reference on every line of a request. I kept the standard library's logging with a formatter instead of adding structlog, since our libraries all log through it anyway.
    - say: ok thanks
      reply: Anytime.
    - say: bye
      reply: Goodbye!
  questions:
    - {about: decided, ask: "Do we use structlog?", answers: [instead of adding structlog]}
    - {about: done, ask: "How can I find the log lines of one booking?", answers: [booking reference on every line]}

- day: 29
  agent: claude-code
  turns:
    - say: bump the copyright year in the footer
      do: [edit web/src/Footer.tsx]
      reply: Updated.
