CREATE CONSTRAINT sync_mark_id IF NOT EXISTS FOR (n:SyncMark) REQUIRE (n.identity, n.id) IS UNIQUE;
