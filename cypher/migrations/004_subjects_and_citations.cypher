CREATE CONSTRAINT subject_key IF NOT EXISTS FOR (n:Subject) REQUIRE (n.identity, n.key, n.project) IS UNIQUE;
CREATE CONSTRAINT spelling_id IF NOT EXISTS FOR (n:Spelling) REQUIRE (n.identity, n.id) IS UNIQUE;

CREATE INDEX subject_last IF NOT EXISTS FOR (n:Subject) ON (n.identity, n.last);
CREATE INDEX subject_new IF NOT EXISTS FOR (n:Subject) ON (n.identity, n.new);

CREATE INDEX memory_agent IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.agent, n.at);
CREATE INDEX memory_session IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.session);
CREATE INDEX memory_merged IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.merged);

CREATE CONSTRAINT citation_id IF NOT EXISTS FOR (n:Citation) REQUIRE (n.identity, n.id) IS UNIQUE;
CREATE CONSTRAINT tracing_project IF NOT EXISTS FOR (n:Tracing) REQUIRE (n.identity, n.project) IS UNIQUE;

CREATE INDEX citation_subject IF NOT EXISTS FOR (n:Citation) ON (n.identity, n.subject);
CREATE INDEX citation_path IF NOT EXISTS FOR (n:Citation) ON (n.identity, n.project, n.path);
CREATE INDEX trace_of IF NOT EXISTS FOR (n:Trace) ON (n.identity, n.subject);
CREATE INDEX trace_path IF NOT EXISTS FOR (n:Trace) ON (n.identity, n.project, n.path);
CREATE INDEX note_event IF NOT EXISTS FOR (n:Note) ON (n.identity, n.project, n.event);

CREATE INDEX memory_worth IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.project, n.kind, n.importance, n.at);
CREATE INDEX memory_newest IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.project, n.kind, n.at);
CREATE INDEX memory_begins IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.valid_from);
CREATE INDEX memory_ends IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.valid_until);
CREATE INDEX memory_pinned IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.pinned);
CREATE INDEX usage_count IF NOT EXISTS FOR (n:Usage) ON (n.identity, n.count);

CREATE INDEX memory_project_at IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.project, n.at);
CREATE INDEX memory_kind_at IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.kind, n.at);
CREATE INDEX memory_status_at IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.status, n.at);
CREATE INDEX event_key IF NOT EXISTS FOR (n:Event) ON (n.identity, n.key, n.seq);
CREATE INDEX session_started IF NOT EXISTS FOR (n:Session) ON (n.identity, n.started_at);

DROP INDEX chunk_stamp IF EXISTS;
CREATE INDEX chunk_space IF NOT EXISTS FOR (n:Chunk) ON (n.identity, n.space, n.stamp);
CREATE INDEX chunk_uncompared IF NOT EXISTS FOR (n:Chunk) ON (n.identity, n.uncompared);
CREATE INDEX outdates_identity IF NOT EXISTS FOR ()-[l:OUTDATES]-() ON (l.identity, l.at);
CREATE INDEX disputes_identity IF NOT EXISTS FOR ()-[l:DISPUTES]-() ON (l.identity, l.at);
CREATE INDEX may_outdate_identity IF NOT EXISTS FOR ()-[l:MAY_OUTDATE]-() ON (l.identity, l.at);
