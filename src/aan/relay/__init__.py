"""One inbox for several machines: a host gives a feed, and a follower reads it over SSH or NATS."""
