// Who may reach the service over HTTP. It is working state, outside the ledger.

CREATE CONSTRAINT token_id IF NOT EXISTS FOR (n:Token) REQUIRE n.id IS UNIQUE;
CREATE CONSTRAINT secret_hash IF NOT EXISTS FOR (n:Secret) REQUIRE n.hash IS UNIQUE;
CREATE CONSTRAINT oauth_client_id IF NOT EXISTS FOR (n:OAuthClient) REQUIRE n.id IS UNIQUE;

CREATE INDEX token_identity IF NOT EXISTS FOR (n:Token) ON (n.identity);
CREATE INDEX secret_expiry IF NOT EXISTS FOR (n:Secret) ON (n.expires_at);
