# A second month, in the form of month.yaml, written and labelled by a model. Nothing was fitted to it.

- day: 0
  agent: claude-code
  turns:
    - say: the sensor gateway drops readings whenever the wifi in greenhouse 3 flaps. need it to stop losing data
      do: [read gateway/src/uplink.rs, edit gateway/src/uplink.rs, edit gateway/src/buffer.rs, run cargo test, commit Buffer readings on disk]
      reply: |
        Readings are now written to a ring buffer on the SD card before upload and only removed after the broker acks them. It holds roughly three days at the current sample rate.

        I considered SQLite but a flat append-only file wears the card far less, so that's what it uses.

        Two things I didn't do:
        1. There's no metric for how full the buffer is
        2. Timestamps still come from the gateway clock, which drifts when NTP is unreachable
  open: [drifts when NTP]
  finished: [how full the buffer]
  questions:
    - {about: done, ask: "How do we avoid losing measurements when the network goes down?", answers: [ring buffer]}
    - {about: decided, ask: "Why isn't the gateway using SQLite?", answers: [wears the card]}
    - {about: left, ask: "Any known problems with reading timestamps?", answers: [drifts when NTP]}

- day: 1
  agent: codex
  turns:
    - say: Add a buffer fill metric to the gateway
      do: [edit gateway/src/metrics.rs, run cargo test, commit Export the buffer's fill]
      reply: Added a metric for how full the buffer is (`uplink_buffer_ratio`, 0 to 1), exported on port 9102.
    - say: Remember that greenhouse 3 is on the landlord's network and we can't open ports there.
      reply: Noted.
  questions:
    - {about: done, ask: "Which metric shows the upload backlog?", answers: [uplink_buffer_ratio]}
    - {about: decided, ask: "Can we open a port in greenhouse 3?", answers: [landlord's network]}

- day: 3
  agent: gemini
  turns:
    - say: Growers want a frost warning on their phones. What are our options?
      do: [read server/alerts/rules.go]
      reply: |
        There are three realistic routes: web push, a native app, or a Telegram bot. Web push is unreliable on iOS when the site is not installed, and a native app is months of work.
    - say: telegram then, they all have it anyway
      do: [edit server/alerts/telegram.go, edit server/alerts/rules.go, run go test ./..., commit Warn of frost by Telegram]
      reply: |
        The bot is in place. It sends a warning when any bay is forecast to go under 3 °C within two hours, and repeats at most every 30 minutes.

        ### To do
        * Let growers acknowledge a warning so that it stops repeating
        * Escalate to a phone call when nobody responds
  open: [acknowledge a warning, phone call]
  questions:
    - {about: decided, ask: "Which channel did we pick for notifying growers?", answers: [telegram then, Warn of frost by Telegram]}
    - {about: done, ask: "At what temperature does the frost alert fire?", answers: [under 3]}
    - {about: left, ask: "What is unfinished in the frost warnings?", answers: [acknowledge a warning, phone call]}

- day: 4
  agent: cursor
  turns:
    - say: make the logo bigger
      do: [edit dash/src/Header.vue]
      reply: Increased it from 24px to 32px.

- day: 5
  agent: claude-code
  turns:
    - say: The readings table is at 900M rows and the dashboard times out. Sort it out, whatever you think is best.
      do: [run psql -c 'select 1', edit server/db/0019_hypertable.sql, edit server/api/series.go, run go test ./..., commit Roll readings up]
      reply: |
        I converted `readings` to a TimescaleDB hypertable with five-minute and hourly rollups. A month's chart loads in 0.3 s, down from a timeout.

        ClickHouse would be faster still, but it's a second database to operate, so I ruled it out.

        Note that the migration has only been run on staging. Production needs a maintenance window of about two hours.
    - say: ok. from now on never run migrations on production yourself, hand them to Piet
      reply: Understood.
  open: [maintenance window]
  orders: [hand them to Piet]
  questions:
    - {about: done, ask: "How were the slow charts fixed?", answers: [hypertable]}
    - {about: decided, ask: "Did we look at ClickHouse?", answers: [second database]}
    - {about: left, ask: "Is the hypertable migration live in production?", answers: [only been run on staging, maintenance window]}

- day: 7
  agent: codex
  turns:
    - say: humidity on the new SHT45 probes reads 4% high
      do: [read gateway/src/probes/sht4x.rs, edit gateway/src/probes/sht4x.rs, run cargo test, commit Use the SHT4x formula]
      reply: |
        **Cause**
        - We applied the SHT3x conversion formula to SHT4x raw values.

        **Change**
        - Added the correct formula and clamped the result to 0–100.

        **Follow-up**
        - Historical humidity values from the new probes need to be recomputed.
  open: [Historical humidity]
  questions:
    - {about: done, ask: "Why was the moisture in the air over-reported?", answers: [SHT3x conversion]}
    - {about: left, ask: "Is the old humidity data correct now?", answers: [Historical humidity]}

- day: 9
  agent: claude-code
  branch: valve-control
  turns:
    - say: Start on automatic irrigation. Valves should open on soil moisture.
      do: [edit gateway/src/valves.rs, edit gateway/src/main.rs, run cargo test, commit Drive the valves]
      reply: |
        Valves open below 28% soil moisture and close at 35%. The control loop runs on the gateway rather than the server, so watering carries on when the uplink is down. Every valve also has a hard limit of 20 minutes.

        Remaining:
        - manual override from the dashboard
        - a test against the real relay board
  open: [real relay board]
  finished: [manual override]
  questions:
    - {about: decided, ask: "Where does the watering logic run, and why?", answers: [on the gateway rather than]}
    - {about: done, ask: "What stops a valve from staying open forever?", answers: [hard limit of 20]}

- day: 10
  agent: cursor
  branch: valve-control
  turns:
    - say: do the override
      do: [edit dash/src/Valve.vue, edit server/api/valves.go, run npm test, commit Override a valve by hand]
      reply: I've added the manual override to the dashboard. It expires after an hour and the valve goes back to automatic.
  questions:
    - {about: done, ask: "How long does a manual valve setting last?", answers: [expires after an hour]}

- day: 12
  agent: gemini
  turns:
    - say: how do I exit vim
      reply: Press Escape, type `:q!` and press Enter.

- day: 13
  agent: claude-code
  turns:
    - say: We need logins. Right now anyone with the URL sees everything.
      do: [edit server/auth/magic.go, edit dash/src/Login.vue, run go test ./..., commit Sign in by emailed link]
      reply: |
        Sign-in is by emailed link, valid for 15 minutes. I decided against passwords: seasonal staff share tablets and would write them on the wall.

        All signed-in users can still see all sites; per-site permissions aren't implemented yet.
    - say: Going forward, every new endpoint needs an auth test.
      reply: Will do.
  open: [per-site permissions]
  orders: [needs an auth test]
  questions:
    - {about: decided, ask: "Why don't we have passwords?", answers: [share tablets]}
    - {about: left, ask: "Can users be restricted to one site?", answers: [per-site permissions]}

- day: 15
  agent: codex
  project: invoices
  turns:
    - say: VAT is rounded wrong on credit notes
      do: [edit vat.py, run pytest, commit Round half away from zero]
      reply: "Negative amounts were rounded towards zero. Fixed. TODO: reissue the three credit notes from March."
  questions:
    - {about: left, ask: "What is left to do?", answers: [reissue the three]}

- day: 16
  agent: codex
  turns:
    - say: gateways need over the air updates, driving to each site is killing me
      do: [edit gateway/src/update.rs, edit ops/release.sh, fail cargo test, edit gateway/src/update.rs, run cargo test, commit Update over the air]
      reply: |
        Implemented A/B updates: the gateway downloads to the spare slot, verifies an ed25519 signature, and rolls back if it can't reach the broker within five minutes of rebooting.

        Next steps:
        1. Move the signing key off your laptop.
        2. Stage rollouts so one site updates first.
  open: [signing key]
  finished: [stage rollouts]
  questions:
    - {about: done, ask: "What happens if a firmware update is broken?", answers: [rolls back]}
    - {about: left, ask: "What's outstanding for remote updates?", answers: [signing key]}

- day: 18
  agent: claude-code
  turns:
    - say: do the staged rollout thing
      do: [edit ops/release.sh, edit server/api/releases.go, run go test ./..., commit Stage rollouts]
      reply: Rollouts are now staged, so one site (Westland) updates first and the rest follow 24 hours later.
    - say: thx
      reply: You're welcome.
  questions:
    - {about: decided, ask: "Which site gets new firmware first?", answers: [Westland]}

- day: 20
  agent: gemini
  turns:
    - say: An auditor wants a CSV export of pesticide applications per bay.
      do: [edit server/api/export.go, edit dash/src/Export.vue, run go test ./..., commit Export applications]
      reply: |
        The export is available under Reports. It uses semicolons and a byte order mark, because the auditor's Dutch Excel would otherwise put everything into one column.

        I was unable to include the operator's licence number, as we do not store it. That field will need to be added before the audit in May.
  open: [licence number]
  questions:
    - {about: decided, ask: "Why is the CSV separated with semicolons?", answers: [Dutch Excel]}
    - {about: left, ask: "Is the spray report ready for the audit?", answers: [licence number]}

- day: 22
  agent: claude-code
  turns:
    - say: broker fell over last night, no data from 2 to 5am. find out why
      do: [run journalctl -u mosquitto, edit ops/logrotate.conf, commit Rotate the broker's log]
      reply: |
        The disk filled up: debug logging was left on in Mosquitto and nothing rotated it. I turned it off and added rotation. No readings were lost, since the gateways replayed their buffers.

        We should still add a disk space alert on that host.
    - say: should we go to a managed broker?
      reply: Not at this size. It would be about 180 euros a month to fix a problem that was one config line.
    - say: fair, we keep self-hosting
      reply: Agreed.
  open: [disk space alert]
  questions:
    - {about: done, ask: "What took the MQTT server down?", answers: [disk filled up]}
    - {about: decided, ask: "Are we moving to hosted MQTT?", answers: [keep self-hosting, Not at this size]}

- day: 24
  agent: cursor
  turns:
    - say: dashboard is unreadable in sunlight on the tablets
      do: [edit dash/src/theme.css, run npm test, commit Add a daylight theme]
      reply: Added a high-contrast daylight theme ☀️ with thicker chart lines. It switches on from the tablet's ambient light sensor. Want me to do a night mode too?
    - say: no. and from now on don't add npm packages without asking
      reply: Got it.
  orders: [npm packages without asking]
  questions:
    - {about: done, ask: "What did we do about glare outdoors?", answers: [daylight theme]}

- day: 26
  agent: gemini
  turns:
    - say: Calculate vapour pressure deficit for each bay and chart it.
      do: [edit server/derive/vpd.go, edit dash/src/Bay.vue, run go test ./..., commit Chart VPD]
      reply: |
        VPD is now charted for each bay. I chose the Tetens equation and assumed that leaves are 2 °C cooler than the air.

        Pending: confirm the leaf temperature offset with Marijke.
  open: [offset with Marijke]
  questions:
    - {about: decided, ask: "Which formula is behind VPD?", answers: [Tetens]}
    - {about: done, ask: "What did gemini do 3 days ago?", answers: [VPD is now charted, Chart VPD]}

- day: 28
  agent: codex
  turns:
    - say: battery probes die after 3 weeks, should be a season
      do: [edit probe/main.c, run make test, commit Sleep between samples]
      reply: |
        The radio never left standby. It now deep-sleeps between samples, and I went with one sample every ten minutes instead of every minute. Estimated life is 14 months.

        I haven't measured the actual current draw yet.
  open: [current draw]
  questions:
    - {about: decided, ask: "What did we decide yesterday?", answers: [every ten minutes]}
    - {about: done, ask: "What did codex do yesterday?", answers: [deep-sleeps, Sleep between samples]}
    - {about: done, ask: "Why were the wireless sensors running flat?", answers: [never left standby]}
    - {about: left, ask: "What is left to do?", answers: [current draw, offset with Marijke]}

- day: 29
  agent: claude-code
  turns:
    - say: fix the broken link in the docs
      do: [edit docs/index.md]
      reply: Fixed.
