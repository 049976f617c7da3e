CREATE CONSTRAINT task_id IF NOT EXISTS FOR (n:Task) REQUIRE (n.identity, n.id) IS UNIQUE;

CREATE INDEX task_state IF NOT EXISTS FOR (n:Task) ON (n.identity, n.state);
CREATE INDEX task_session IF NOT EXISTS FOR (n:Task) ON (n.identity, n.session);
CREATE INDEX task_project IF NOT EXISTS FOR (n:Task) ON (n.identity, n.project);
CREATE INDEX model_call_at IF NOT EXISTS FOR (n:ModelCall) ON (n.identity, n.at);
