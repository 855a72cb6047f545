-- A room is its row of `records` with its rows here applied, in the order of their numbers.
CREATE TABLE tickshard.room_deltas (
    slot smallint NOT NULL,
    name bytea NOT NULL,
    number bigint NOT NULL,
    -- Null leaves the room's wake time as it was, and -1 clears it.
    wake_ms bigint,
    -- The CRC-32 of the new value, then a delta as in a single server's journal.
    delta bytea NOT NULL,
    PRIMARY KEY (slot, name, number)
);
CREATE INDEX ON tickshard.room_deltas (wake_ms) WHERE wake_ms >= 0;
