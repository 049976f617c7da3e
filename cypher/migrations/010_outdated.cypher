CREATE INDEX chunk_uncompared IF NOT EXISTS FOR (n:Chunk) ON (n.identity, n.uncompared);
CREATE INDEX outdates_identity IF NOT EXISTS FOR ()-[l:OUTDATES]-() ON (l.identity, l.at);
CREATE INDEX disputes_identity IF NOT EXISTS FOR ()-[l:DISPUTES]-() ON (l.identity, l.at);
CREATE INDEX may_outdate_identity IF NOT EXISTS FOR ()-[l:MAY_OUTDATE]-() ON (l.identity, l.at);
