CREATE INDEX memory_agent IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.agent, n.at);
CREATE INDEX memory_session IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.session);
CREATE INDEX memory_merged IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.merged);
