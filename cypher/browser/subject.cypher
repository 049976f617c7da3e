// A subject, its newest memories, and what else they name
MATCH (named:Subject {identity: $identity}) WHERE EXISTS { (named)<-[:ABOUT|MENTIONS {name: $subject}]-() }
MATCH (named)-[:SAME_AS*0..4]-(s)<-[tie:ABOUT|MENTIONS]-(m:Memory) WHERE m.status IN ['active', 'suspect']
WITH DISTINCT s, tie, m ORDER BY m.at DESC LIMIT 30
RETURN s, tie, m, COLLECT { MATCH path = (m)-[:ABOUT|MENTIONS]->(other) WHERE other <> s RETURN path LIMIT 4 } AS beside
