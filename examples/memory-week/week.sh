#!/usr/bin/env bash
# A week of work with memory, with this script playing both the person and the agent.
# Usage: week.sh [EMPTY_FOLDER]. Needs git and scaffold, and no model.
set -euo pipefail

work=${1:-$(mktemp -d)}
mkdir -p "$work"
mkdir "$work/shop" "$work/vault"
cd "$work/shop"

show() { printf '\n$ scaffold %s\n' "$*"; scaffold "$@"; }
day() { printf '\n======== %s\n' "$2"; export SCAFFOLD_NOW=$1 SCAFFOLD_SESSION=$1; }
commit() { git add -A && git -c user.name=Example -c user.email=example@example.com commit -qm "$1"; }
# The person types at the end of the doc, in their editor.
writes() { printf '%s\n' "$1" >>"$(scaffold session current --json | sed -n 's/.*"path": "\(.*\)",/\1/p')"; }

git init -q -b main
cat >scaffold.toml <<'END'
[memory]
vault = "../vault"
wip_limit = 2

[model]
backend = "none"
END
show memory init --name Nova
commit "Start the shop"

day 2027-06-07T09:30 "Monday: a correction and a decision"
show session new "Invoice totals" "Add up invoice lines, with tax"
writes "Invoices need a total with tax. How would you store the amounts?"
show session go
show session say "As floats, rounded to two places when they are shown."
writes "No, actually, keep every amount of money in integer cents. Floats lost us a cent on an invoice once."
show session go
echo 'def total(cents, rate): return sum(round(each * (1 + rate)) for each in cents)' >invoices.py
show session say "Done: invoices.py works in cents, and rounds the tax on each line."
show flush - <<'END'
## Summary
Invoice totals work, in integer cents, with tax rounded on each line.

## Shipped
- Invoice totals with tax

## Decisions
- Round tax on each invoice line
  - Trigger: totals need whole cents
  - Options: round each line, or round the total
  - Choice: each line
  - Reason: the printed lines then add up to the total
  - Trade-offs: up to half a cent of drift a line

## Extract Queue
- → HEARTBEAT: Billing: invoice totals work. Next: card payments.
- → threads: Gateway sandbox keys: blocked on the provider, follow up 2027-06-09
- → threads: Invoice PDF export
END
commit "Add invoice totals"

day 2027-06-09T14:00 "Wednesday: a compaction"
show boot
show session new "Card payments" "Charge an invoice's amount through the gateway"
show session go "The sandbox keys came. Can you charge a card for an invoice?"
echo 'def charge(invoice): return {"amount": invoice.total, "idempotency_key": invoice.id}' >payments.py
show session say "Charging works. A retry after a timeout charged twice, so I am adding an idempotency key."
show session checkpoint "In hand: payments.py sends idempotency_key. Next: test a retry after a timeout."
writes "Good. Does a retry still charge twice?"
echo; echo "(The context is compacted here, and the agent forgets its doc.)"
show session current
show session go
show session say "No: the second request returns the first charge."
cat >"$work/wednesday.md" <<'END'
## Summary
Card payments go through the gateway's sandbox, and retries no longer charge twice.

## Shipped
- Card payments
- Invoice PDF export

## Discoveries
- The gateway refuses a refund of less than 50 cents

## Stuck points and resolutions
- A retry after a timeout charged twice; an idempotency key fixed it

## Rule candidates
- Send an idempotency key with every request that moves money

## Extract Queue
- → lessons: Send an idempotency key with every charge or refund, since a timeout may hide a success.
- → infra: The gateway's sandbox is wiped every Sunday night.
- → threads: [CLOSE] Gateway sandbox keys
- → threads: Live gateway account: waiting for approval, follow up 2027-06-11
- → HEARTBEAT: Billing: card payments work in the sandbox. Next: refunds.
END
show flush "$work/wednesday.md"
show vault log "$work/wednesday.md"
commit "Add card payments"

day 2027-06-11T16:00 "Friday: a decision is reversed, and the week is reviewed"
show session new "Tax rounding" "The tax office wants tax rounded on the invoice total"
show session go "The tax office rejects our invoices: they round once, on the total."
echo 'def total(cents, rate): return round(sum(cents) * (1 + rate))' >invoices.py
show session say "Changed. That reverses Monday's decision, which I will mark."
show flush - <<'END'
{
  "summary": "Tax is now rounded once, on the invoice total, as the tax office requires.",
  "decisions": [{
    "title": "Round tax once, on the invoice total",
    "trigger": "the tax office rejected our invoices",
    "options": ["round each line", "round the total"],
    "choice": "the total",
    "reason": "it is the tax office's rule",
    "trade_offs": "printed lines may be a cent off the total",
    "supersedes": "Round tax on each invoice line"
  }],
  "open_threads": ["Reissue the rejected invoices, due 2027-06-15"]
}
END
show reflect list
proposal() { scaffold reflect list | awk -v words="$1" '/^  [0-9a-f]+  / && index($0, words) { print $1 }'; }
show reflect approve "$(proposal 'PDF export')"
show reflect edit "$(proposal '50 cents')" --to infra
show vault promote "Retries and money" --pick "idempotency request moves money" --pick "timeout hide success"
commit "Round tax on the total"

day 2027-06-14T09:00 "The next Monday: a new session"
show boot
show session new "Partial refunds" "Refund part of an invoice's amount through the gateway, and round its tax"
printf '\nThe project is in %s\n' "$work/shop"
