CREATE CONSTRAINT citation_id IF NOT EXISTS FOR (n:Citation) REQUIRE (n.identity, n.id) IS UNIQUE;
CREATE CONSTRAINT tracing_project IF NOT EXISTS FOR (n:Tracing) REQUIRE (n.identity, n.project) IS UNIQUE;

CREATE INDEX citation_subject IF NOT EXISTS FOR (n:Citation) ON (n.identity, n.subject);
CREATE INDEX citation_path IF NOT EXISTS FOR (n:Citation) ON (n.identity, n.project, n.path);
CREATE INDEX trace_of IF NOT EXISTS FOR (n:Trace) ON (n.identity, n.subject);
CREATE INDEX trace_path IF NOT EXISTS FOR (n:Trace) ON (n.identity, n.project, n.path);
CREATE INDEX note_event IF NOT EXISTS FOR (n:Note) ON (n.identity, n.project, n.event);
