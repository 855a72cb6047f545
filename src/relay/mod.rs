//! Relay rooms.
