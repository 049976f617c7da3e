// Neo4j cannot mix schema and data in one transaction, so every statement must be safe to run twice.

CREATE CONSTRAINT identity_name IF NOT EXISTS FOR (n:Identity) REQUIRE n.identity IS UNIQUE;
CREATE CONSTRAINT event_seq IF NOT EXISTS FOR (n:Event) REQUIRE (n.identity, n.seq) IS UNIQUE;
CREATE CONSTRAINT receipt_key IF NOT EXISTS FOR (n:Receipt) REQUIRE (n.identity, n.key) IS UNIQUE;
CREATE CONSTRAINT memory_id IF NOT EXISTS FOR (n:Memory) REQUIRE (n.identity, n.id) IS UNIQUE;
CREATE CONSTRAINT agent_id IF NOT EXISTS FOR (n:Agent) REQUIRE (n.identity, n.id) IS UNIQUE;
CREATE CONSTRAINT project_id IF NOT EXISTS FOR (n:Project) REQUIRE (n.identity, n.id) IS UNIQUE;
CREATE CONSTRAINT session_id IF NOT EXISTS FOR (n:Session) REQUIRE (n.identity, n.id) IS UNIQUE;
CREATE CONSTRAINT reason_id IF NOT EXISTS FOR (n:Reason) REQUIRE (n.identity, n.id) IS UNIQUE;
CREATE CONSTRAINT evidence_id IF NOT EXISTS FOR (n:Evidence) REQUIRE (n.identity, n.id) IS UNIQUE;
CREATE CONSTRAINT rule_id IF NOT EXISTS FOR (n:Rule) REQUIRE (n.identity, n.id) IS UNIQUE;
CREATE CONSTRAINT proposal_id IF NOT EXISTS FOR (n:Proposal) REQUIRE (n.identity, n.id) IS UNIQUE;
CREATE CONSTRAINT alias_id IF NOT EXISTS FOR (n:Alias) REQUIRE (n.identity, n.id) IS UNIQUE;
CREATE CONSTRAINT notice_seq IF NOT EXISTS FOR (n:Notice) REQUIRE (n.identity, n.seq) IS UNIQUE;
CREATE CONSTRAINT activity_key IF NOT EXISTS FOR (n:Activity) REQUIRE (n.identity, n.key) IS UNIQUE;

CREATE CONSTRAINT tidying_id IF NOT EXISTS FOR (n:Tidying) REQUIRE (n.identity, n.id) IS UNIQUE;
CREATE CONSTRAINT usage_id IF NOT EXISTS FOR (n:Usage) REQUIRE (n.identity, n.id) IS UNIQUE;
CREATE CONSTRAINT tombstone_id IF NOT EXISTS FOR (n:Tombstone) REQUIRE (n.identity, n.id) IS UNIQUE;

CREATE INDEX activity_session IF NOT EXISTS FOR (n:Activity) ON (n.identity, n.session);
CREATE INDEX activity_landed IF NOT EXISTS FOR (n:Activity) ON (n.identity, n.landed_at);
CREATE INDEX session_ended IF NOT EXISTS FOR (n:Session) ON (n.identity, n.ended);
CREATE INDEX session_briefed IF NOT EXISTS FOR (n:Session) ON (n.identity, n.briefed_at);
CREATE INDEX receipt_at IF NOT EXISTS FOR (n:Receipt) ON (n.identity, n.at);
CREATE INDEX memory_status IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.status);
CREATE INDEX memory_swings IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.swings);
CREATE INDEX evidence_subject IF NOT EXISTS FOR (n:Evidence) ON (n.identity, n.subject);
CREATE INDEX heard_at IF NOT EXISTS FOR (n:Heard) ON (n.identity, n.at);
CREATE INDEX memory_kind IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.kind);
CREATE INDEX memory_at IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.at);
CREATE INDEX note_importance IF NOT EXISTS FOR (n:Note) ON (n.identity, n.importance, n.at);
CREATE INDEX note_thread IF NOT EXISTS FOR (n:Note) ON (n.identity, n.thread_id, n.position);
CREATE INDEX memory_import_key IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.import_key);
CREATE INDEX checkpoint_session IF NOT EXISTS FOR (n:Checkpoint) ON (n.identity, n.session);
CREATE INDEX reason_subject IF NOT EXISTS FOR (n:Reason) ON (n.identity, n.subject);
CREATE INDEX memory_tier IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.tier, n.status);
CREATE INDEX tidying_run IF NOT EXISTS FOR (n:Tidying) ON (n.identity, n.run);
CREATE INDEX tidying_subject IF NOT EXISTS FOR (n:Tidying) ON (n.identity, n.subject);
CREATE INDEX tidying_act IF NOT EXISTS FOR (n:Tidying) ON (n.identity, n.act, n.recorded_at);
CREATE INDEX cluster_at IF NOT EXISTS FOR (n:Cluster) ON (n.identity, n.since);
CREATE INDEX tombstone_subject IF NOT EXISTS FOR (n:Tombstone) ON (n.identity, n.subject);
CREATE INDEX tombstone_import_key IF NOT EXISTS FOR (n:Tombstone) ON (n.identity, n.import_key);
CREATE INDEX contradiction_identity IF NOT EXISTS FOR ()-[l:CONTRADICTS]-() ON (l.identity);
CREATE INDEX chunk_stamp IF NOT EXISTS FOR (n:Chunk) ON (n.identity, n.stamp);
CREATE INDEX chunk_unseen IF NOT EXISTS FOR (n:Chunk) ON (n.identity, n.unseen);
CREATE INDEX chunk_embedder IF NOT EXISTS FOR (n:Chunk) ON (n.identity, n.embedder);

// Terms are cut, folded and stemmed by substrate/language/terms.py, since no one Lucene analyzer serves
// English, identifiers and CJK at once.
CREATE FULLTEXT INDEX chunk_terms IF NOT EXISTS FOR (n:Chunk) ON EACH [n.terms, n.scope]
OPTIONS {indexConfig: {`fulltext.analyzer`: 'whitespace'}};

// No width is declared, so the embedder can change. A space is one identity, project and embedder:
// one filter keeps tenants apart and never compares the vectors of two models.
CREATE VECTOR INDEX chunk_vectors IF NOT EXISTS FOR (n:Chunk) ON n.embedding
WITH [n.space, n.kind, n.at]
OPTIONS {indexConfig: {`vector.similarity_function`: 'cosine', `vector.quantization.type`: 'none'}};
