//! What code compiled by Terrace calls while it runs.
