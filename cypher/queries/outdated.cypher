// OUTDATES points from a later memory to an earlier one. It is derived, and stands outside the ledger.

// fragment: outdated_by
// The id of the latest memory in view that outdates this one, or null.
head(COLLECT {
  MATCH (_)<-[:OUTDATES]-(later) WHERE #visible(later)
  RETURN later.id ORDER BY later.valid_from DESC, later.event DESC LIMIT 1
})

// fragment: newest_value
// The latest wanted memory that outdates this one, directly or not, or null.
CASE WHEN EXISTS { (_)<-[:OUTDATES]-() } THEN head(COLLECT {
  MATCH (_)<-[:OUTDATES*1..50]-(later) WITH DISTINCT later WHERE #wanted(later)
  RETURN later ORDER BY later.valid_from DESC, later.event DESC LIMIT 1
}) END
