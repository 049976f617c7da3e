CREATE CONSTRAINT subject_key IF NOT EXISTS FOR (n:Subject) REQUIRE (n.identity, n.key, n.project) IS UNIQUE;
CREATE CONSTRAINT spelling_id IF NOT EXISTS FOR (n:Spelling) REQUIRE (n.identity, n.id) IS UNIQUE;

CREATE INDEX subject_last IF NOT EXISTS FOR (n:Subject) ON (n.identity, n.last);
CREATE INDEX subject_new IF NOT EXISTS FOR (n:Subject) ON (n.identity, n.new);
