// What hooks put before agents is working state, outside the ledger. It holds sizes and short ids, and no text.

// name: record_deliveries
UNWIND $deliveries AS delivery
MERGE (d:Delivery {identity: $identity, session: $session, key: delivery.key})
ON CREATE SET d += delivery

// name: note_pause_repeated
MATCH (d:Delivery {identity: $identity, session: $session}) USING INDEX d:Delivery(identity, session)
WHERE d.how IN ['paused', 'sent_back'] AND $id IN d.ids AND NOT $id IN coalesce(d.repeated, [])
WITH d ORDER BY d.at DESC LIMIT 1
SET d.repeated = coalesce(d.repeated, []) + $id

// name: note_pauses_heeded
MATCH (d:Delivery {identity: $identity, session: $session}) USING INDEX d:Delivery(identity, session)
WHERE d.how IN ['paused', 'sent_back'] AND $id IN d.ids AND NOT $id IN coalesce(d.heeded, [])
SET d.heeded = coalesce(d.heeded, []) + $id

// name: drop_old_deliveries
CALL () {
  MATCH (d:Delivery {identity: $identity}) WHERE d.at IS NOT NULL AND d.landed_at < $before DELETE d
}
MATCH (d:Delivery {identity: $identity}) WHERE d.at IS NOT NULL
WITH d ORDER BY d.at DESC SKIP $most
DELETE d

// name: has_deliveries
RETURN EXISTS { (:Delivery {identity: $identity, session: $session}) }

// name: drop_deliveries
MATCH (d:Delivery {identity: $identity})
WHERE d.at IS NOT NULL AND ($everything OR d.session = $session OR d.project IN $projects)
DELETE d

// name: drop_delivered_ids
MATCH (d:Delivery {identity: $identity}) WHERE d.at IS NOT NULL AND any(id IN d.ids WHERE id IN $ids)
SET d.ids = [id IN d.ids WHERE NOT id IN $ids], d.heeded = [id IN d.heeded WHERE NOT id IN $ids],
  d.repeated = [id IN d.repeated WHERE NOT id IN $ids]
