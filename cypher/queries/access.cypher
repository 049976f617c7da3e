// A Token fixes an identity, an agent and a scope. The operator makes one, and each OAuth sign-in made with it is
// another, which names it as its parent. A Secret is the hash of something that opens a Token.

// fragment: usable
// A sign-in ends with the token that it was made with.
(_.revoked_at IS NULL AND _.expires_at > $now
  AND NOT EXISTS { MATCH (parent:Token {id: _.parent}) WHERE parent.revoked_at IS NOT NULL OR parent.expires_at <= $now })

// name: add_token
MERGE (t:Token {id: $id, identity: $identity}) ON CREATE SET t += $fields
MERGE (s:Secret {hash: $secret.hash}) ON CREATE SET s += $secret
MERGE (s)-[:OPENS]->(t)

// name: usable_tokens
MATCH (t:Token {identity: $identity}) WHERE #usable(t)
RETURN t {
  .id, .identity, .created_at, .used_at, .parent, .client,
  name: t.agent, read_only: NOT t.write, expires_at: nullIf(t.expires_at, $forever)
} ORDER BY t.created_at

// name: revoke_token
MATCH (t:Token {identity: $identity}) WHERE size($id) >= 8 AND t.id STARTS WITH $id
SET t.revoked_at = coalesce(t.revoked_at, $now)
RETURN t.id

// name: revoke_every_token
MATCH (t:Token {identity: $identity}) WHERE t.revoked_at IS NULL
SET t.revoked_at = $now

// name: spend_secret
// Writing to the token first puts racing spenders in line. The same attempt may be made again.
MATCH (s:Secret {hash: $hash})-[:OPENS]->(t:Token {identity: $identity})
SET t.locked = true
REMOVE t.locked
WITH s
FOREACH (first IN CASE WHEN s.spent_by IS NULL THEN [true] ELSE [] END | SET s.spent_by = $attempt, s.spent_at = $now)
RETURN s.spent_by = $attempt OR (s.kind = 'refresh' AND coalesce(s.spent_at > $shared_since, false))

// name: renew_token
MATCH (t:Token {id: $id, identity: $identity})
SET t.expires_at = $expires_at, t.write = t.write AND $write
FOREACH (secret IN $secrets | MERGE (s:Secret {hash: secret.hash}) ON CREATE SET s += secret MERGE (s)-[:OPENS]->(t))

// name: touch_token
// Of racing first calls, one starts the session and the others join it.
MATCH (t:Token {id: $id, identity: $identity})
SET t.locked = true
REMOVE t.locked
WITH t
SET t.session = CASE WHEN t.used_at > $idle_since THEN t.session ELSE $fresh END, t.used_at = $now
RETURN t.session

// name: stored_size
// Characters, in every property of all that an agent can add.
CALL () {
  MATCH (n:Memory {identity: $identity}) WHERE n.id IS NOT NULL RETURN n
  UNION ALL MATCH (n:Reason {identity: $identity}) WHERE n.id IS NOT NULL RETURN n
  UNION ALL MATCH (n:Evidence {identity: $identity}) WHERE n.id IS NOT NULL RETURN n
  UNION ALL MATCH (n:Proposal {identity: $identity}) WHERE n.id IS NOT NULL RETURN n
  UNION ALL MATCH (n:Session {identity: $identity}) WHERE n.id IS NOT NULL RETURN n
  UNION ALL MATCH (n:Heard {identity: $identity}) WHERE n.at IS NOT NULL RETURN n
  UNION ALL MATCH (n:Activity {identity: $identity}) WHERE n.key IS NOT NULL RETURN n
  UNION ALL MATCH (n:Task {identity: $identity}) WHERE n.id IS NOT NULL RETURN n
}
UNWIND keys(n) AS name
UNWIND n[name] AS value
RETURN coalesce(sum(size(toString(value))), 0)
