CREATE INDEX memory_when IF NOT EXISTS FOR (n:Memory) ON (n.identity, n.when);
