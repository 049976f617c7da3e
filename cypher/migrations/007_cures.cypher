CREATE INDEX note_error IF NOT EXISTS FOR (n:Note) ON (n.identity, n.error_gist);
