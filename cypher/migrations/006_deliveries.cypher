CREATE INDEX delivery_session IF NOT EXISTS FOR (n:Delivery) ON (n.identity, n.session);
CREATE INDEX delivery_at IF NOT EXISTS FOR (n:Delivery) ON (n.identity, n.at);
