-- One row.
CREATE TABLE tickshard.cluster (
    schema_version integer NOT NULL,
    placement_key bytea NOT NULL,
    -- Rises whenever a slot changes hands, so that nodes read the slots only then.
    map_version bigint NOT NULL
);
INSERT INTO tickshard.cluster VALUES (0, uuid_send(gen_random_uuid()), 0);

CREATE TABLE tickshard.nodes (
    id bigint PRIMARY KEY,
    address text NOT NULL,
    -- Other nodes trust whoever has its private key, which never leaves the node's memory.
    certificate bytea NOT NULL,
    -- Of the token secrets that it accepts. It signs with the first.
    fingerprints bytea[] NOT NULL,
    -- It has checked the others' fingerprints, and takes slots.
    ready boolean NOT NULL,
    lease_until timestamptz NOT NULL
);

CREATE TABLE tickshard.slots (
    slot smallint PRIMARY KEY,
    -- The slot is free if there is no such node.
    node bigint NOT NULL DEFAULT 0,
    fence bigint NOT NULL DEFAULT 0,
    -- Only nodes of release 0.1.0 use this, to number their batches of saves.
    batch bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 50);
INSERT INTO tickshard.slots (slot) SELECT generate_series(0, 4095);

CREATE TABLE tickshard.records (
    space smallint NOT NULL,
    slot smallint NOT NULL,
    name bytea NOT NULL,
    -- Null if the record was damaged in the backup that it came from.
    value bytea,
    wake_ms bigint,
    PRIMARY KEY (space, slot, name)
) WITH (fillfactor = 70);
CREATE INDEX ON tickshard.records (space, wake_ms) WHERE wake_ms IS NOT NULL;
