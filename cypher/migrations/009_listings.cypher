CREATE INDEX memory_project_at IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.project, n.at);
CREATE INDEX memory_kind_at IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.kind, n.at);
CREATE INDEX memory_status_at IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.status, n.at);
CREATE INDEX event_key IF NOT EXISTS FOR (n:Event) ON (n.identity, n.key, n.seq);
CREATE INDEX session_started IF NOT EXISTS FOR (n:Session) ON (n.identity, n.started_at);
