//! Records in sled.
