//! Views in, patch bytes out.
