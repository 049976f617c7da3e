CREATE INDEX note_error IF NOT EXISTS FOR (n:Note) ON (n.identity, n.error_gist);
CREATE CONSTRAINT sync_mark_id IF NOT EXISTS FOR (n:SyncMark) REQUIRE (n.identity, n.id) IS UNIQUE;
