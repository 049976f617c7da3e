CREATE INDEX memory_worth IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.project, n.kind, n.importance, n.at);
CREATE INDEX memory_pinned IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.pinned);
CREATE INDEX usage_count IF NOT EXISTS FOR (n:Usage) ON (n.identity, n.count);
